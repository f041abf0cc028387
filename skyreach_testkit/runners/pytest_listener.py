"""Hears how a test fares under pytest, and puts the kit's reports into the failures' own text.

It is a plugin of its own, so that it serves a suite that hasn't loaded ``pytest_plugin`` too. In such a suite
it is registered only while a block is open or a report is waiting.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Generator
from typing import Any

import pytest

from ..session.running import open_sandboxes, running_test
from ..session.session import Session
from ..settings.identity import TestIdentity
from ..settings.outcome import Event, Outcome, hide_kit_frames
from ..system.warning import SandboxWarning
from ..text.display import say
from .detection import callers, identify, without_repetition, xfail_mark
from .unittest_listener import CaseTest

_PLUGIN = f"{__name__.partition('.')[0]}.pytest_plugin"


class ItemTest(CaseTest):
    """One run of a pytest item. The item is also what pytest gives to a ``TestCase`` as its result."""

    def __init__(self, item: Any) -> None:
        super().__init__(None, item, item.nodeid)
        self.fixtures_sandbox: Session | None = None  # It outlasts the fixture, since a teardown may fail.
        self.later_fixtures: list[Any] = []  # Only these can have that sandbox.
        self.kits_failure: BaseException | None = None  # What the kit raised at the end of the body.

    def _identify(self) -> TestIdentity:
        return identify_item(self.result)

    def note_caught(self, event: Event) -> None:
        """Note an event that pytest has yet to report. An ``xfail`` mark may excuse it."""
        if event.outcome.is_failure:
            register(self.result.config)
            if mark := xfail_mark(self.result):
                expected = mark.raises if isinstance(mark.raises, (type, tuple)) else BaseException
                event = Event(Outcome.EXPECTED_FAILURE) if isinstance(event.error, expected) else event
        self.note(event)

    def catch_up(self) -> None:
        errors = [error.value for error in getattr(self.result, "_excinfo", None) or ()]  # A TestCase's.
        for (module, function), frame in callers():
            if (module, function) == ("unittest.case", "run"):
                self.case = frame.f_locals["self"]
                super().catch_up()
            elif (module, function) in (("_pytest.runner", "teardown_exact"), ("_pytest.fixtures", "finish")):
                errors += [*frame.f_locals.get("exceptions", ()), *frame.f_locals.get("these_exceptions", ())]
            elif module == "_pytest.unittest" and function.endswith("fixture"):
                # It runs a class's cleanups while it handles an error of setUpClass or tearDownClass.
                errors += filter(None, [sys.exc_info()[1]])
        for error in errors:
            self.note_caught(Event.of(error))

    def after_teardown(self, finish: Callable[[], None]) -> None:
        """Under ``--pdb``, pytest puts ``tearDown`` off until after ``run``."""
        tear_down = getattr(self.result, "_explicit_tearDown", None)
        if tear_down is None:
            finish()
        else:
            self.result._explicit_tearDown = functools.partial(
                self.run_last_part, tear_down, finish, is_whole_test=False
            )

    def show_reports(self) -> None:
        """Leave the reports for the listener, unless pytest won't get to report this test."""
        if self.verdict.outcome is Outcome.INTERRUPTED:
            register(self.result.config)

    def end_of_case(self) -> None:
        """End the test, unless the listener will do that after its teardown."""
        self.show_reports()
        if not self.result.config.pluginmanager.has_plugin(__name__):
            self.end()

    def hear_report(self, report: pytest.TestReport, call: pytest.CallInfo[None]) -> None:
        """Note how a phase of the test went, and add what the kit has to say to pytest's report of it."""
        if call.excinfo and call.excinfo.value is self.kits_failure:
            _fail(report, f"{type(self.kits_failure).__name__}: {self.kits_failure}")
        if report.failed or report.skipped or call.when == "call":
            self.note(_event_in(report, call))
        if self.fixtures_sandbox is not None and call.when != "setup":
            self._judge(self.fixtures_sandbox, report, is_over=call.when == "teardown")
        # pytest hands a failure to --junitxml and xdist at once, so a report can't wait for the teardown.
        if report.failed and (text := self.take_reports()):
            _add_to_failure(report, text)
        elif call.when == "teardown" and (text := self.take_reports()):
            report.sections.append(("Captured stderr teardown", text))

    def _judge(self, session: Session, report: pytest.TestReport, *, is_over: bool) -> None:
        """Add the failures that the kit has found to a phase that may have failed already."""
        try:
            session.judge(has_passed=is_over and self.verdict.outcome is Outcome.PASSED)
        except (AssertionError, SandboxWarning) as error:
            failure = f"{type(error).__name__}: {error}"
            self.note(Event(Outcome.FAILED, f"{failure}\n"))
            if report.failed:
                _add_to_failure(report, failure)
            else:
                _fail(report, failure)
        if is_over:
            self.close(session)


def test_of(item: Any) -> ItemTest:
    """Return the run of this item, which has begun already. It is a new one if no listener saw it begin."""
    test = _test_in(item.config)
    if test is None:
        test = ItemTest(item)
        test.begin()
        # Of the test's own fixtures, only this one can still tell what it has changed.
        monkeypatch = getattr(item, "funcargs", {}).get("monkeypatch")
        for mapping, name, before in reversed(getattr(monkeypatch, "_setitem", [])):
            if mapping is os.environ:
                _put(test.environ_at_start, name, before)
    return test


def _test_in(config: Any) -> ItemTest | None:
    test = running_test()
    return test if isinstance(test, ItemTest) and test.result.config is config else None


def _put(variables: dict[str, str] | None, name: str, value: object) -> None:
    """Give a variable this value, or delete it if that is no text."""
    if variables is not None:
        variables.pop(name, None)
        if isinstance(value, str):
            variables[name] = value


def node_of(item: Any) -> str:
    """Return the test's id, without the name of a group that xdist may have added."""
    return f"{item.parent.nodeid}::{item.name}"


def identify_item(item: Any) -> TestIdentity:
    node = without_repetition(node_of(item), item)
    namespace = vars(item.module) if hasattr(item, "module") else {"__file__": str(item.path)}  # A doctest.
    identity = identify(namespace, getattr(item, "cls", None), item.name.partition("[")[0], node)
    option = ("-p", _PLUGIN) if _PLUGIN in item.config.option.plugins else ()
    return identity._replace(rerun=identity.rerun + option)


# The listener


def register(config: Any) -> None:
    if not config.pluginmanager.has_plugin(__name__):
        config.pluginmanager.register(_Listener(config), __name__)


class _Listener:
    """Keeps an ``ItemTest`` from each test's set-up to the report of its teardown.

    Its wrappers are of the old style, which pytest 7 has too.
    """

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._end()
        test = ItemTest(item)
        if "sandbox" in getattr(item, "fixturenames", ()):  # Fixtures before that one may set variables.
            test.listener.listen()
        made = yield
        if not made.excinfo:
            test.begin()  # It may have no fixture of its own.

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        """Begin the test at its first own fixture. What a wider one sets later isn't its doing."""
        test = _test_in(self._config)
        is_wider = request.scope != "function"
        if test is not None and not is_wider:
            test.begin()
            if test.fixtures_sandbox is not None:
                test.later_fixtures.append(fixturedef)
        before = dict(os.environ) if is_wider else {}
        yield
        if test is not None and is_wider:
            for name, _ in before.items() ^ os.environ.items():
                _put(test.environ_at_start, name, os.environ.get(name))

    # Outermost, so as to see what an xfail mark has made of the report.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        if call.excinfo or getattr(item, "_excinfo", None):  # A TestCase's errors are in the second.
            hide_kit_frames()
        made = yield
        if not made.excinfo and (test := _test_in(self._config)):
            test.hear_report(made.get_result(), call)
        if call.when == "teardown":
            self._end()
            if not open_sandboxes() and not self._config.pluginmanager.has_plugin(_PLUGIN):
                self._config.pluginmanager.unregister(self)

    def pytest_keyboard_interrupt(self) -> None:
        """Keep the sandboxes around the test that Ctrl-C, ``pytest.exit()`` or the debugger has ended."""
        if test := _test_in(self._config):
            test.note(Event(Outcome.INTERRUPTED, "The run ended during this test.\n"))

    def pytest_unconfigure(self) -> None:
        self.pytest_keyboard_interrupt()
        self._end()

    def _end(self) -> None:
        """End the test. If its teardown wasn't reported, close its sandbox and print its reports."""
        if test := _test_in(self._config):
            if test.fixtures_sandbox is not None:
                test.close(test.fixtures_sandbox)
            if text := test.take_reports():
                say(f"\n{text}")
            test.end()


# pytest's reports


def _event_in(report: pytest.TestReport, call: pytest.CallInfo[None]) -> Event:
    if report.failed and call.excinfo:
        event = Event.of(call.excinfo.value)
        return event if event.outcome.is_failure else Event(Outcome.FAILED, f"{report.longrepr}\n")
    if report.failed:
        return Event(Outcome.UNEXPECTED_SUCCESS, f"{report.longrepr}\n")
    if report.skipped:
        return Event(Outcome.EXPECTED_FAILURE if hasattr(report, "wasxfail") else Outcome.SKIPPED)
    return Event(Outcome.PASSED)  # What was skipped before this was only a subtest.


def _fail(report: pytest.TestReport, failure: str) -> None:
    """Make the phase fail, even under an xfail mark, which is about the program and not about the test."""
    report.outcome = "failed"
    report.longrepr = failure
    vars(report).pop("wasxfail", None)


def _add_to_failure(report: Any, text: str) -> None:
    """Make the text part of the failure itself, which the terminal, xdist and ``--junitxml`` all carry."""
    if not hasattr(report.longrepr, "addsection"):
        report.longrepr = _with_sections(report)
    report.longrepr.addsection("sandbox", text)


def _with_sections(report: Any) -> object:
    """Return a failure that is plain text in the form of an exception's, whose summary omits its sections."""
    from _pytest._code import code

    failure = str(report.longrepr)
    file, line, _ = report.location
    crash = code.ReprFileLocation(file, (line or 0) + 1, failure)
    return code.ReprExceptionInfo(reprtraceback=code.ReprTracebackNative([f"{failure}\n"]), reprcrash=crash)
