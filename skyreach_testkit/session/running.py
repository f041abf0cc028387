"""The running test, and the sandboxes that are open around it.

A sandbox in a fixture, in ``setUpClass`` or under ``enterContext`` never sees a test's exception. So the
listener of each runner keeps a ``RunningTest``, which tells each sandbox around it of a failure, and collects
their reports for the runner to show. The mixin's sandbox and the fixture's learn of it in the same way.
"""

from __future__ import annotations

import contextlib
import sys
import threading
import traceback
from collections.abc import Callable
from typing import NamedTuple

from ..environment.watch import EnvironListener
from ..process.result import chain_of
from ..settings.identity import TestIdentity, runner
from ..settings.outcome import Event, Outcome, Verdict
from ..system.first_environ import current_environ
from ..system.signals import signals_held
from ..text.display import say
from .session import Session


class _Tie(NamedTuple):
    """Which tests an open sandbox is around."""

    opened_in: RunningTest | None
    thread: threading.Thread | None  # None if it was opened before any runner started, as on import.
    manager: object  # Its ``with`` block's. None if it is a test's own, and is closed by the runner.


_ties: dict[Session, _Tie] = {}
_tests: list[RunningTest] = []  # A thread has several if a test runs a suite of its own.


def running_test(thread: threading.Thread | None = None) -> RunningTest | None:
    """Return the test that a thread, by default this one, is running, if a listener has heard of it."""
    thread = thread or threading.current_thread()
    return next((test for test in _tests[::-1] if test.thread is thread), None)


def open_sandboxes() -> dict[Session, _Tie]:
    """Return the sandboxes that this thread has opened, and those that are around all threads' tests."""
    threads = (None, threading.current_thread())
    return {
        session: tie
        for session, tie in _ties.copy().items()
        if tie.thread in threads and not session.opened.is_inherited
    }


def _tie(session: Session, tie: _Tie) -> None:
    _ties[session] = tie
    session.on_close(lambda: _ties.pop(session))


class RunningTest:
    """One run of a test, from its runner's first word of it until ``end``."""

    def __init__(self, name: str, identify: Callable[[], TestIdentity | None], began_earlier: bool) -> None:
        """If it ``began_earlier``, nobody knows when, so its reports start where the last ones ended."""
        self.name = name
        self.identify = identify
        self.thread = threading.current_thread()
        self.verdict = Verdict()
        self.environ_at_start: dict[str, str] | None = None  # None while only wider fixtures have run.
        # Fixtures and ``setUp`` may set a variable to the machine's own value before the sandbox opens.
        self.listener = EnvironListener()
        self.at_end = contextlib.ExitStack()
        self.held_reports: list[str] = []  # Of sandboxes that have closed, until ``take_reports``.
        self._errors: list[BaseException | None] = []  # A runner may tell of one error in several ways.
        self.failed_in: set[Session] = set()  # The sandboxes that were open around a failure.
        # Undoing an assignment of the same value looks like another one, so the test's end must forget it.
        self._repeats = {each: set(each.opened.environ.set_again) for each in self.sandboxes()}
        for session in () if began_earlier else self.sandboxes():
            session.begin_test()
        _tests.append(self)

    def begin(self) -> None:
        """Note that the test's own fixtures, or its ``setUp``, start now. A second call does nothing."""
        if self.environ_at_start is None:
            self.environ_at_start = current_environ()

    def end(self) -> None:
        _tests.remove(self)
        for session in self.sandboxes():
            session.opened.environ.set_again = self._repeats.get(session, set())
        self._errors.clear()
        self.listener.close()
        self.at_end.close()

    def sandboxes(self) -> list[Session]:
        """Return the sandboxes that are open around this test, and not part of another that still runs."""
        return [
            session
            for session, tie in open_sandboxes().items()
            if tie.opened_in is self or tie.opened_in not in _tests
        ]

    def own(self, session: Session) -> None:
        """Take a sandbox as this test's own. The caller ends it with ``close``."""
        _tie(session, _Tie(self, self.thread, None))
        if self.verdict.failure:
            self._tell(session, Event(self.verdict.outcome, self.verdict.failure))

    def note(self, event: Event) -> None:
        """Put an event into the test's verdict, and tell the sandboxes around it."""
        if event.error is None or not any(event.error is each for each in self._errors):
            self._errors.append(event.error)
            self.verdict.note(*event)
            for session in self.sandboxes():
                self._tell(session, event)

    def catch_up(self) -> None:
        """Note the failures that the runner has caught, but will report only once clean-up is over."""

    def close(self, session: Session) -> None:
        """End a sandbox. If the test has failed in it, hold its report until ``take_reports``."""
        report = self._headed(session, session.close)
        if session in self.failed_in:
            self.held_reports.append(report)
        elif report:
            runner.announce(report)

    def take_reports(self) -> str:
        """Return what the user hasn't been told yet of the sandboxes in which the test has failed."""
        reports, self.held_reports = self.held_reports, []
        reports += [self._headed(each, each.report) for each in self.sandboxes() if each in self.failed_in]
        return "\n\n".join(filter(None, reports))

    def _tell(self, session: Session, event: Event) -> None:
        manager = _ties[session].manager
        if event.outcome.is_failure and session not in self.failed_in:
            self.failed_in.add(session)
            session.reporter.is_sequel = False
        if manager is None:
            session.verdict.note(*event)
        elif event.outcome.is_failure:
            session.reporter.note_failure_of(self.name, self.identify(), event)
            if _came_from_entry_or_exit(event.error, manager):
                self.close(session)  # A signal's handler raised before the block's own ending could start.

    def _headed(self, session: Session, get_report: Callable[[], str]) -> str:
        """Get a report, and say whose sandbox it is about, unless the test's own code opened that."""
        tie = _ties.get(session)
        opener = session.opened.identity.function
        report = get_report()
        if report and tie and tie.manager and opener != getattr(self.identify(), "function", None):
            return f"In the sandbox that {opener} opened:\n\n{report}"
        return report


def _came_from_entry_or_exit(error: BaseException | None, manager: object) -> bool:
    """Tell whether the error, or one that it followed, was raised inside ``__enter__`` or ``__exit__``."""
    return any(
        frame.f_code.co_name in ("__enter__", "__exit__") and frame.f_locals.get("self") is manager
        for each in chain_of(error)
        for frame, _ in traceback.walk_tb(getattr(each, "__traceback__", None))
    )


# The sandbox of a ``with`` block


def begin_block(open_session: Callable[[], Session], manager: object) -> None:
    """Open the sandbox of ``manager.__enter__``, and have it kept if a test fails while it is open."""
    with contextlib.ExitStack() as listening:
        with signals_held():
            has_runner = runner.listen(listening)
        session = open_session()
        with signals_held():
            session.on_close(listening.pop_all().close)
            if test := running_test():
                test.catch_up()  # What has failed already is no concern of this sandbox's.
            thread = threading.current_thread()
            is_before_the_run = not has_runner and thread is threading.main_thread()
            _tie(session, _Tie(test, None if is_before_the_run else thread, manager))


def end_block(session: Session, error: BaseException | None) -> None:
    """End the sandbox of a ``with`` block. ``error`` is the exception that is leaving the block, if any."""
    with signals_held():
        test = running_test()
        try:
            if test is not None:
                test.catch_up()
            _judge_block(session, error)
        finally:
            _close_block(session, test)


def _judge_block(session: Session, error: BaseException | None) -> None:
    """Raise what the kit has found, unless a failure is leaving the block already."""
    if error is not None:
        _note_error_in_block(session, error)
    try:
        session.judge(has_passed=error is None and not session.verdict.failure, test_goes_on=True)
    except BaseException as found:
        _note_error_in_block(session, found)
        if error is None or not Outcome.of(error).is_failure:
            raise
        say(f"{found}\n")  # The test's own error goes on its way.


def _note_error_in_block(session: Session, error: BaseException) -> None:
    session.verdict.note(*Event.of(error))
    if Outcome.of(error).is_failure:  # Earlier tests' reports don't explain this failure.
        session.reporter.reported_up_to = 0
        session.reporter.is_sequel = False


def _close_block(session: Session, test: RunningTest | None) -> None:
    """Close the sandbox, and put its report beside the test's failure, or else print it."""
    if test and session in test.failed_in and session.verdict.outcome is not Outcome.INTERRUPTED:
        test.close(session)
        return
    if session.reporter.is_sequel:  # Each failure has had its report, and later commands belong to none.
        session.begin_test()
    report = session.close()
    if report and not session.verdict.failure:
        runner.announce(report)
    elif test and report and runner.stderr() is not sys.stderr:
        # Printed, it would be captured, and missing from the failure's text.
        test.held_reports.append(report)
    elif report:
        say(report)
