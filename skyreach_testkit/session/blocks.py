"""The sandbox of a ``with`` block, from its opening to its end."""

from ..settings.outcome import Outcome
from ..system import runners
from ..system.signals import signals_held
from ..text.display import say
from . import unittest_listener
from .session import Session
from .sharing import SandboxBlock, block_of, open_blocks, running_test

__unittest = __tracebackhide__ = True


def begin_block(session: Session, manager: object) -> None:
    """Have a sandbox that ``manager.__enter__`` has opened kept if a test fails while it is open."""
    with signals_held():
        _listen(runners.running_runner())
        SandboxBlock(session, manager).register()


def listen_if_shared(result: object) -> None:
    """Listen to the result of a test that is starting. A block that was opened on import had no runner."""
    if open_blocks():
        _listen(result)


def _listen(runner: object) -> None:
    """Start to hear of failures from pytest's item or unittest's result."""
    if runners.is_pytest_item(runner):
        from . import pytest_listener  # Only now, since it imports pytest.

        pytest_listener.listen(runner)
    elif runner is not None:
        unittest_listener.listen(runner)


def end_block(session: Session, error: BaseException | None) -> None:
    """End the sandbox of a ``with`` block. ``error`` is the exception that is leaving the block, if any."""
    with signals_held():
        block = block_of(session)
        try:
            if block.is_open and (test := running_test()):
                test.note_unreported_errors(block)
            _judge(block, error)
        finally:
            _close(block)
            unittest_listener.stop_if_idle()


def _judge(block: SandboxBlock, error: BaseException | None) -> None:
    """Raise what the kit has found, unless a failure is leaving the block already."""
    has_failed = error is not None and Outcome.of(error).is_failure
    if error is not None:
        _note_own_error(block, error)
    try:
        block.session.judge(has_passed=error is None and not block.verdict.failure, test_goes_on=True)
    except BaseException as found:
        _note_own_error(block, found, f"{type(found).__name__}: {found}\n")
        if not has_failed:
            raise
        say(f"{found}\n")  # The test's own error goes on its way.


def _note_own_error(block: SandboxBlock, error: BaseException, text: str = "") -> None:
    block.verdict.note_error(error, text)
    if Outcome.of(error).is_failure:
        block.verdict.report_from(0)  # Earlier tests' reports don't explain this failure.


def _close(block: SandboxBlock) -> None:
    """Close the sandbox, and put its report beside the test's failure, or else print it."""
    test = running_test()
    if test is not None and test.has_failed_in(block) and block.verdict.outcome is not Outcome.INTERRUPTED:
        test.add_report(test.close(block))
        return
    if block.verdict.is_sequel:  # Each failure has had its report, and later commands belong to none.
        block.verdict.report_from(block.position(), is_sequel=True)
    report = block.close()
    if report and block.verdict.failure:
        say(report)
        if test is not None:
            test.printed_reports.append(report)
    elif report:
        runners.announce(report)
