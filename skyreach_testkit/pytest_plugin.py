"""The ``sandbox`` fixture. Turn it on with ``pytest_plugins = ["skyreach_testkit.pytest_plugin"]``."""

import dataclasses
import functools
import os
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any

import pytest

from .frameworks.outcome import Outcome, describe
from .sandbox.origin import Origin
from .sandbox.sandbox import Sandbox, open_sandbox, session_of
from .sandbox.session import Session
from .settings import remember_repo_root
from .snapshots.names import Label, parameter_label
from .storage.base import is_suite_folder
from .system.runners import NOT_FAILURES, node_parts, outcome_of
from .text.display import brief, say

__tracebackhide__ = True


@dataclasses.dataclass
class _Test:
    """A test whose sandbox is open. That outlasts the fixture, since any teardown may still fail."""

    session: Session
    outcome: Outcome
    reports_early: bool
    is_reported: bool = False


_OPEN = pytest.StashKey[dict[pytest.Item, _Test]]()


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_OPEN] = {}
    config.addinivalue_line("markers", "sandbox(**keywords): Sandbox's keywords, for the sandbox fixture")


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    # Sandboxes are all in suite folders. The base itself may be a folder that holds the user's tests too.
    return is_suite_folder(str(collection_path)) or None


@pytest.fixture(scope="session")
def sandbox_settings() -> Mapping[str, Any]:
    """Override this to give the keywords of ``Sandbox`` that the ``sandbox`` marks start from."""
    return {}


@pytest.fixture
def sandbox(request: pytest.FixtureRequest, sandbox_settings: Mapping[str, Any]) -> Sandbox:
    """A ``Sandbox`` of this test's own, which is kept if the test fails."""
    item, origin = request.node, _origin(request)
    keywords, (_, names, ids) = _keywords(item, sandbox_settings), node_parts(origin.test_id)
    keywords["title"] = " ".join([str(keywords.get("title") or origin.function), *ids])
    made = Sandbox(**keywords)
    restore_repo_root = remember_repo_root()
    labels = functools.partial(_labels, made, [*names[:-2], *ids])
    session = open_sandbox(made, origin=origin, labels=labels, exports_root=True)
    request.addfinalizer(restore_repo_root)
    # The complete report is a section of the teardown. But pytest would repeat that for each failed subtest,
    # and leave it out after the debugger, as it does after a failed set-up.
    early = "subtests" in request.fixturenames or hasattr(request.instance, "subTest")
    item.config.stash[_OPEN][item] = _Test(session, Outcome(None), early or item.config.getoption("usepdb"))
    return made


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


def _origin(request: pytest.FixtureRequest) -> Origin:
    item = request.node
    # Not the whole nodeid, to which xdist may add the name of a group.
    node = f"{item.parent.nodeid}::{item.name}"
    namespace = vars(item.module) if hasattr(item, "module") else {"__file__": str(item.path)}  # A doctest.
    origin = Origin.of(namespace, request.cls, item.name.partition("[")[0], node=node)
    option = ("-p", __name__) if __name__ in item.config.option.plugins else ()
    return dataclasses.replace(origin, rerun=origin.rerun + option)


def _labels(sandbox: Sandbox, texts: list[str]) -> list[Label]:
    """For the outer classes and the parameters. The project's path differs between checkouts."""
    texts = [text.replace(f"{sandbox.project_root}/", "") for text in texts]
    redact = session_of(sandbox).snapshots.redactor().redact
    return [parameter_label(text, is_redacted=redact(text) != text) for text in texts]


# Outermost, so as to see what an xfail mark has made of the report.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if (test := item.config.stash[_OPEN].get(item)) is None:
        return report
    outcome, text = test.outcome, ""
    if report.failed and call.excinfo:
        name = outcome_of(call.excinfo.value)
        outcome.note("failed" if name in NOT_FAILURES else name, describe(call.excinfo.value))
    elif report.failed:
        outcome.note("unexpected success", f"{report.longrepr}\n")
    elif report.skipped:
        outcome.note("expected failure" if hasattr(report, "wasxfail") else "skipped", "")
    if call.when != "setup" and (problems := test.session.take_problems()):
        outcome.note("failed", f"AssertionError: {problems}\n")
        if report.failed:
            report.sections.append((f"Captured stderr {call.when}", problems))
        else:
            report.outcome, report.longrepr = "failed", problems
            vars(report).pop("wasxfail", None)
    if call.when == "teardown":
        text = _close(item)
    elif report.failed and not test.is_reported and (call.when == "setup" or test.reports_early):
        text = test.session.report(outcome.name, outcome.failure)
    if text and not outcome.failure:
        item.config.add_cleanup(functools.partial(say, text))
    elif text and not test.is_reported:
        report.sections.append((f"Captured stderr {call.when}", text))
        test.is_reported = True
    return report


def pytest_unconfigure(config: pytest.Config) -> None:
    """After Ctrl-C, ``pytest.exit()`` or leaving the debugger, no report of the teardown comes."""
    for item, test in list(config.stash.get(_OPEN, {}).items()):
        test.outcome.note("interrupted", "" if test.outcome.failure else "The run ended during this test.\n")
        if (text := _close(item)) and not test.is_reported:
            say(f"\n{text}")


def _close(item: pytest.Item) -> str:
    test = item.config.stash[_OPEN].pop(item)
    # A fixture that ended after ours has the last word, unless it put the sandbox's path back.
    is_stale, leave_as_it_is = (
        os.environ.get("REPO_ROOT") == test.session.site.place.repo,
        remember_repo_root(),
    )
    text = test.session.close(test.outcome.name, test.outcome.failure)
    if not is_stale:
        leave_as_it_is()
    return text
