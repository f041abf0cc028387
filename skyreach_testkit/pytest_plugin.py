"""The ``sandbox`` fixture. Turn it on with ``pytest_plugins = ["skyreach_testkit.pytest_plugin"]``."""

import inspect
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any, Literal
from unittest import TestCase

import pytest

from .environment.watch import notice_delenv
from .runners.detection import node_parts, without_repetition
from .runners.pytest_listener import ItemTest, identify_item, node_of, register, test_of
from .sandbox import Sandbox, open_sandbox, session_of
from .session.opening import export_repo_root
from .settings.outcome import Outcome
from .snapshots.names import Label, parameter_label
from .storage.base import is_suite_folder
from .system import slashed
from .system.warning import SandboxWarning
from .text.display import brief


def pytest_configure(config: pytest.Config) -> None:
    config.add_cleanup(notice_delenv())
    register(config)
    config.addinivalue_line("markers", "sandbox(**keywords): Sandbox's keywords, for the sandbox fixture")


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    # Sandboxes are all in suite folders. The base itself may be a folder that holds the user's tests too.
    return is_suite_folder(str(collection_path)) or None


def _scope_of_settings(fixture_name: str, config: pytest.Config) -> Literal["function", "session"]:
    """Return the default fixture's scope. To hand on another plugin's, it needs the narrowest."""
    plugins = config.pluginmanager.list_name_plugin()
    others = [plugin for name, plugin in plugins if name != __name__ and not name.endswith("conftest.py")]
    return "function" if any(fixture_name in getattr(each, "__dict__", ()) for each in others) else "session"


@pytest.fixture(scope=_scope_of_settings)
def sandbox_settings(request: pytest.FixtureRequest) -> Mapping[str, Any]:
    """Override this to give the keywords of ``Sandbox`` that the ``sandbox`` marks start from."""
    if request.scope == "session":
        return {}
    # A plugin that names this one in pytest_plugins is registered first, so this fixture hides that one's.
    try:
        hidden: Mapping[str, Any] = request.getfixturevalue("sandbox_settings")
    except pytest.FixtureLookupError as error:
        if error.argname != "sandbox_settings":
            raise
        return {}
    return hidden


@pytest.fixture
def sandbox(request: pytest.FixtureRequest, sandbox_settings: Mapping[str, Any]) -> Sandbox:
    """A ``Sandbox`` of this test's own, which is kept if the test fails."""
    item = request.node
    identity = identify_item(item)
    keywords = _keywords(item, sandbox_settings)
    _, _, ids = node_parts(identity.test_id)
    keywords["title"] = " ".join([str(keywords.get("title") or identity.function), *ids])
    made = Sandbox(**keywords)
    session = open_sandbox(made, identity=identity, labels=lambda: _labels(made, item))
    # Undone with the fixture, so that one which was set up earlier, such as monkeypatch, has the last word.
    request.addfinalizer(export_repo_root(session).undo)
    test = test_of(item)
    test.own(session)
    test.fixtures_sandbox = session
    return made


def _has_own_teardown(item: Any, test: ItemTest) -> bool:
    """Tell whether code of the user's follows the test's body, and so may still look at a result."""
    instance = getattr(item, "instance", None)
    if hasattr(instance, "teardown_method") or hasattr(getattr(item, "module", None), "teardown_function"):
        return True
    finalizers, _ = item.session._setupstate.stack[item]
    finalizers = [*finalizers, *(each for fixture in test.later_fixtures for each in fixture._finalizers)]
    yielding = [
        fixture.func
        for fixture in test.later_fixtures
        if inspect.isgeneratorfunction(fixture.func) or inspect.isasyncgenfunction(fixture.func)
    ]
    return any(map(_is_the_users, finalizers + yielding))


def _is_the_users(function: object) -> bool:
    module = getattr(getattr(function, "func", function), "__module__", "")  # It may be a partial.
    return str(module).partition(".")[0] not in ("_pytest", __package__)


def _keywords(item: pytest.Function, settings: object) -> dict[str, Any]:
    if not isinstance(settings, Mapping):
        raise TypeError(f"sandbox_settings must return a dict of Sandbox's keywords, not {brief(settings)}")
    keywords = dict(settings)
    # In this order a subclass follows its base, and a parameter its function, unlike in iter_markers().
    for mark in (mark for node in item.listchain() for mark in node.own_markers if mark.name == "sandbox"):
        if mark.args:
            raise TypeError(f"the sandbox mark takes keywords only, like entry=, not {brief(mark.args)}")
        keywords.update(mark.kwargs)
    return keywords


def _labels(sandbox: Sandbox, item: pytest.Item) -> list[Label]:
    """Return the parts of a snapshot's name that stand for the outer classes and the parameters."""
    project = slashed.of(sandbox.project_root)

    def label(text: str) -> Label:
        # The project's path differs between checkouts.
        text = slashed.respell(text, [project]).replace(f"{project}/", "")
        return parameter_label(text, is_redacted=session_of(sandbox).snapshots.redact_label(text) != text)

    _, names, numbered_ids = node_parts(node_of(item))
    _, _, ids = node_parts(without_repetition(node_of(item), item))
    labels = [label(name) for name in names[:-2]]
    if numbered_ids:
        # Version 0.2 stored a snapshot for each repetition.
        labels.append(Label(label(ids[0]).text if ids else "", former=label(numbered_ids[0]).text))
    return labels


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """Raise the kit's failures from the body. Plugins that rerun tests go by exceptions, not reports."""
    try:
        returned = yield
    except BaseException as error:
        if not Outcome.of(error).is_failure:
            _judge_body(item, has_passed=False)
        raise
    _judge_body(item, has_passed=True)
    return returned


def _judge_body(item: pytest.Item, *, has_passed: bool) -> None:
    """Raise what the kit has found by the end of the test's body."""
    test = test_of(item)
    if test.fixtures_sandbox is None:
        return
    # A TestCase reports to pytest by itself, so whether it passed is known only from the report.
    more_follows = isinstance(getattr(item, "instance", None), TestCase) or _has_own_teardown(item, test)
    try:
        test.fixtures_sandbox.judge(has_passed=has_passed and not more_follows and not test.verdict.failure)
    except (AssertionError, SandboxWarning) as failure:
        test.kits_failure = failure
        raise
