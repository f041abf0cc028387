"""Hears of failures from pytest, and puts the kit's reports into the failures' own text.

It is a plugin of its own, so that it serves a suite that hasn't loaded ``pytest_plugin`` too. In such a suite
it is registered only while a block is open or a report is waiting.
"""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Generator
from typing import Any

import pytest

from ..settings.identity import TestIdentity
from ..settings.outcome import Outcome, describe
from ..system.runners import without_repetition
from ..text.display import say
from .results import Event
from .sharing import RunningTest, open_blocks

__unittest = __tracebackhide__ = True
_KIT = __name__.partition(".")[0]
_PLUGIN = f"{_KIT}.pytest_plugin"
_TITLE = "sandbox"


def register(config: Any, *, stays: bool = False) -> _Listener:
    """Return the run's listener, which is registered if it wasn't yet."""
    listener: _Listener | None = config.pluginmanager.get_plugin(__name__)
    if listener is None:
        listener = _Listener()
        config.pluginmanager.register(listener, __name__)
    listener.stays |= stays
    return listener


def listen(item: Any) -> RunningTest:
    """Start to listen in the middle of this test, if need be. A report that it is given joins its failure."""
    listener = register(item.config)
    return listener.test or listener.begin(item)


def node_of(item: Any) -> str:
    """Return the test's id, without the name of a group that xdist may have added."""
    return f"{item.parent.nodeid}::{item.name}"


def identity_of(item: Any) -> TestIdentity:
    node = without_repetition(node_of(item), item)
    namespace = vars(item.module) if hasattr(item, "module") else {"__file__": str(item.path)}  # A doctest.
    identity = TestIdentity.of(namespace, getattr(item, "cls", None), item.name.partition("[")[0], node=node)
    option = ("-p", _PLUGIN) if _PLUGIN in item.config.option.plugins else ()
    return dataclasses.replace(identity, rerun=identity.rerun + option)


def failure_in(report: pytest.TestReport, call: pytest.CallInfo[None]) -> Event:
    """Return what a failed report says."""
    if call.excinfo is None:
        return Event(Outcome.FAILED, f"{report.longrepr}\n")
    error = call.excinfo.value
    outcome = Outcome.of(error)
    return Event(outcome if outcome.is_failure else Outcome.FAILED, describe(error), error)


class _Listener:
    """Keeps a ``RunningTest`` from each test's set-up to the report of its teardown."""

    def __init__(self) -> None:
        self.stays = False
        self.test: RunningTest | None = None

    def begin(self, item: pytest.Item) -> RunningTest:
        self._end()
        self.test = RunningTest(item.nodeid, lambda: identity_of(item))
        return self.test

    def _end(self) -> None:
        test, self.test = self.test, None
        if test is not None:
            test.end()

    # These are wrappers of the old style, which pytest 7 has too.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        self.begin(item)
        yield

    # Outermost, so as to see what an xfail mark and the kit's plugin have made of the report.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        if call.excinfo or getattr(item, "_excinfo", None):  # A TestCase's errors are in the second.
            _hide_the_kits_frames()
        made = yield
        test = self.test
        if test is None or made.excinfo:
            return
        report = made.get_result()
        if report.failed:
            if open_blocks():
                test.note_failure(*failure_in(report, call))
            for text in filter(None, [*_take_from_captured(test, item, report), test.take_reports()]):
                add_to_failure(report, text)
        if call.when == "teardown":
            if text := test.take_reports():
                report.sections.append(("Captured stderr teardown", text))
            self._end()
            if not self.stays and not open_blocks():
                item.config.pluginmanager.unregister(self)

    def pytest_keyboard_interrupt(self) -> None:
        """Keep the sandboxes around the test that Ctrl-C or ``pytest.exit()`` has ended."""
        if self.test is not None:
            self.test.note_failure(Outcome.INTERRUPTED, "The run ended during this test.\n")
            if text := self.test.take_reports():
                say(f"\n{text}")
        self._end()

    def pytest_unconfigure(self) -> None:
        self._end()


def _hide_the_kits_frames() -> None:
    """Have pytest leave all of the kit out of tracebacks. Its ``--full-trace`` still shows them."""
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{_KIT}.") and module is not None:
            vars(module).setdefault("__tracebackhide__", True)


def _take_from_captured(test: RunningTest, item: Any, report: Any) -> list[str]:
    """Remove from the captured output the reports that blocks have printed, and return those."""
    taken = [text for text in test.printed_reports if text in report.capstderr]
    test.printed_reports.clear()
    for text in taken:
        # pytest copies the item's sections into each later report.
        for sections in (report.sections, item._report_sections):
            changed = [(*names, content.replace(f"{text}\n", "")) for *names, content in sections]
            sections[:] = [section for section in changed if section[-1]]
    return taken


def add_to_failure(report: Any, text: str) -> None:
    """Make the text part of the failure itself, which the terminal, xdist and ``--junitxml`` all carry."""
    if not hasattr(report.longrepr, "addsection"):
        report.longrepr = _with_sections(report)
    report.longrepr.addsection(_TITLE, text)


def _with_sections(report: Any) -> object:
    """Return a failure that is plain text in the form of an exception's, whose summary omits its sections."""
    from _pytest._code import code

    failure = str(report.longrepr)
    file, line, _ = report.location
    crash = code.ReprFileLocation(file, (line or 0) + 1, failure)
    return code.ReprExceptionInfo(reprtraceback=code.ReprTracebackNative([f"{failure}\n"]), reprcrash=crash)
