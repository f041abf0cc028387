"""Ties the sandboxes of ``with`` blocks to the tests that run while they are open.

A block in a fixture, in ``setUpClass`` or under ``enterContext`` never sees a test's exception. So a listener
(``unittest_listener.py``, ``pytest_listener.py``) keeps a ``RunningTest``, which passes each failure on to
the blocks that are open around it.
"""

from __future__ import annotations

import threading
import traceback
from collections.abc import Callable

from ..process.result import commands_shown_by
from ..settings.identity import TestIdentity
from ..settings.outcome import Outcome, Verdict, describe
from ..system import runners
from ..text.display import first_few, indented, one_line
from .session import Session

__unittest = __tracebackhide__ = True
_MOST_TRACEBACKS = 5
_blocks: list[SandboxBlock] = []


class _ThisThread(threading.local):
    """The tests that a thread is running. There are several if a test runs a suite of its own."""

    def __init__(self) -> None:
        self.tests: list[RunningTest] = []


_this_thread = _ThisThread()


def running_test() -> RunningTest | None:
    """Return the test that this thread is running, if a listener has heard of it."""
    return _this_thread.tests[-1] if _this_thread.tests else None


def open_blocks() -> list[SandboxBlock]:
    """Return the blocks that are open around this thread's tests."""
    threads = (None, threading.current_thread())
    return [each for each in _blocks.copy() if each.thread in threads and each.is_open]


def block_of(session: Session) -> SandboxBlock:
    """Return the block of a session. If the session has ended, that is a blank one."""
    found = next((each for each in _blocks.copy() if each.session is session), None)
    return found or SandboxBlock(session, None)


class SandboxBlock:
    """A sandbox that ``manager.__enter__`` has opened, with the failures that it has been open around."""

    def __init__(self, session: Session, manager: object) -> None:
        self.session = session
        self.manager = manager
        self.verdict = Verdict()
        self.opened_in = running_test()
        # None if it was opened before any runner started, as on import. Then it is around all threads' tests.
        self.thread: threading.Thread | None = threading.current_thread()
        if self.thread is threading.main_thread() and runners.running_runner() is None:
            self.thread = None
        self._earlier_errors = runners.unreported_errors()
        self._failed_tests: dict[str, None] = {}  # Their names, in order.

    @property
    def is_open(self) -> bool:
        return self.session.is_open and not self.session.opened.is_inherited

    def position(self) -> int:
        return self.session.reporter.position()

    def register(self) -> None:
        _blocks.append(self)
        self.session.on_close(lambda: _blocks.remove(self))

    def unreported_errors(self) -> list[BaseException]:
        """Return the errors that the runner has caught since the opening, but has not reported yet."""
        errors = runners.unreported_errors()
        return [error for error in errors if not any(error is each for each in self._earlier_errors)]

    def note_failure(self, test: RunningTest, outcome: Outcome, text: str) -> None:
        """Put a test's failure on this sandbox's record, which takes the name of the first such test."""
        reporter = self.session.reporter
        if not self._failed_tests and (identity := test.identify()):
            reporter.name_test(identity)
        if test.name not in self._failed_tests:
            self._failed_tests[test.name] = None
            reporter.journal().log(f"[{one_line(test.name)} failed here]")
        if len(self._failed_tests) <= _MOST_TRACEBACKS:
            self.verdict.note(outcome, f"{test.name} failed while this sandbox was open:\n{text}")

    def close(self) -> str:
        """End the sandbox, and return what is left to tell the user."""
        if others := list(self._failed_tests)[_MOST_TRACEBACKS:]:
            self.verdict.note(self.verdict.outcome, f"These failed too:\n{indented(first_few(others))}\n")
        return self.session.close(self.verdict)


class RunningTest:
    """One run of a test, as the blocks around it see it. It lasts until ``end``."""

    def __init__(
        self, name: str, identify: Callable[[], TestIdentity | None], *, began_earlier: bool = False
    ) -> None:
        """If it ``began_earlier``, nobody knows when, so its reports start at the sandboxes' opening."""
        self.name = name
        self.identify = identify
        self.printed_reports: list[str] = []  # By blocks that an exception has left.
        self.is_running = True
        self._began_at = {} if began_earlier else {each: each.session.mark() for each in open_blocks()}
        self._repeats = {each: each.session.opened.environ.repeats() for each in self._began_at}
        self._is_reported: dict[SandboxBlock, bool] = {}  # For each block that was open around a failure.
        self._reports: list[str] = []
        _this_thread.tests.append(self)

    @property
    def has_reports(self) -> bool:
        return bool(self._reports)

    def end(self) -> None:
        self.is_running = False
        for block in filter(self._is_inside, open_blocks()):
            block.session.opened.environ.restore_repeats(self._repeats.get(block, set()))
        self._repeats.clear()
        self._began_at.clear()
        self._is_reported.clear()
        if self in _this_thread.tests:
            _this_thread.tests.remove(self)

    def note_failure(self, outcome: Outcome, text: str, error: BaseException | None = None) -> None:
        """Have each block that is open around this test kept."""
        for block in filter(self._is_inside, open_blocks()):
            self._note_on(block, outcome, text, error)
            if error is not None and _came_from_entry_or_exit(error, block.manager):
                # A signal's handler raised before the block's own ending could start.
                self.add_report(self.close(block))

    def note_unreported_errors(self, block: SandboxBlock) -> None:
        """Pass on to a block that is ending the failures that no listener would hear of in time."""
        for error in block.unreported_errors():
            if (outcome := Outcome.of(error)).is_failure:
                self._note_on(block, outcome, describe(error), error)

    def has_failed_in(self, block: SandboxBlock) -> bool:
        return block in self._is_reported

    def close(self, block: SandboxBlock) -> str:
        """End a block in which this test has failed, and return what the test's report still lacks of it."""
        if self._is_reported[block]:
            return block.close()
        self._is_reported[block] = True
        block.verdict.report_from(self._began_at.get(block, 0))
        return self._headed(block, block.close())

    def add_report(self, report: str) -> None:
        """Hold a report until ``take_reports``."""
        if report:
            self._reports.append(report)

    def take_reports(self) -> str:
        """Return the reports that are due: those that were added, and one for each block still open."""
        for block in [block for block, is_reported in self._is_reported.items() if not is_reported]:
            self._is_reported[block] = True
            if block.is_open:
                block.verdict.report_from(self._began_at.get(block, 0))
                self.add_report(self._headed(block, block.session.report(block.verdict)))
                block.verdict.report_from(block.position(), is_sequel=True)
                block.verdict.shown_commands.clear()  # The next failure is read by itself.
        reports, self._reports = self._reports, []
        return "\n\n".join(reports)

    def _is_inside(self, block: SandboxBlock) -> bool:
        """Tell whether the block is around this test, and not part of another test that still runs."""
        opener = block.opened_in
        return opener is None or opener is self or not opener.is_running

    def _note_on(self, block: SandboxBlock, outcome: Outcome, text: str, error: BaseException | None) -> None:
        self._is_reported.setdefault(block, False)
        block.note_failure(self, outcome, text)
        block.verdict.shown_commands |= commands_shown_by(error)

    def _headed(self, block: SandboxBlock, report: str) -> str:
        """Say whose sandbox a report is about, unless the test's own code opened it."""
        opener = block.session.opened.identity.function
        identity = self.identify()
        if identity is not None and identity.function == opener:
            return report
        return f"In the sandbox that {opener} opened:\n\n{report}"


def _came_from_entry_or_exit(error: BaseException, manager: object) -> bool:
    """Tell whether the error, or one that it followed, was raised inside ``__enter__`` or ``__exit__``."""
    errors = [error]
    while (earlier := errors[-1].__context__) and not any(earlier is each for each in errors):
        errors.append(earlier)
    return any(
        frame.f_code.co_name in ("__enter__", "__exit__") and frame.f_locals.get("self") is manager
        for each in errors
        for frame, _ in traceback.walk_tb(getattr(each, "__traceback__", None))
    )
