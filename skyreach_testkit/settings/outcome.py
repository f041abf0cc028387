"""How a test has ended, or has fared so far."""

from __future__ import annotations

import enum
import os
import sys
import traceback
import unittest

from ..process.result import commands_shown_by, drop_kit_frames
from ..system.warning import SandboxWarning

_KIT_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")
_RUNNERS = ("_pytest.", "pluggy.", "flaky.", "skyreach_testkit.pytest_plugin")


class Outcome(enum.Enum):
    """How a test ended. Records store the value, so it never changes."""

    PASSED = "passed"
    SKIPPED = "skipped"
    EXPECTED_FAILURE = "expected failure"
    FAILED = "failed"
    ERROR = "error"
    UNEXPECTED_SUCCESS = "unexpected success"
    INTERRUPTED = "interrupted"
    UNKNOWN = "unknown"
    # These three are for a record whose test never reached its end.
    RUNNING = "running"
    KILLED = "killed"
    UNFINISHED = "unfinished"  # Running or killed: without file locks, that can't be told.

    @property
    def is_failure(self) -> bool:
        return self not in (Outcome.PASSED, Outcome.SKIPPED, Outcome.EXPECTED_FAILURE)

    @classmethod
    def of(cls, error: BaseException) -> Outcome:
        """Return the outcome of a test that raises this."""
        for module, name, outcome in _EXCEPTIONS:
            if isinstance(error, getattr(sys.modules.get(module), name, ())):
                return outcome
        return Outcome.ERROR


# By name, so that pytest needn't be imported. In this order, because pytest's XFailed is a Failed.
_EXCEPTIONS = (
    ("builtins", "KeyboardInterrupt", Outcome.INTERRUPTED),
    ("unittest", "SkipTest", Outcome.SKIPPED),
    ("_pytest.outcomes", "Skipped", Outcome.SKIPPED),
    ("_pytest.outcomes", "XFailed", Outcome.EXPECTED_FAILURE),
    ("_pytest.outcomes", "Failed", Outcome.FAILED),
    ("builtins", "AssertionError", Outcome.FAILED),
    (SandboxWarning.__module__, "SandboxWarning", Outcome.FAILED),
)


class Verdict:
    """A test's outcome so far, with its failures. An adapter fills one in, and gives it to the session."""

    def __init__(self, outcome: Outcome = Outcome.PASSED, failure: str = "") -> None:
        self.outcome = outcome
        self.failure = failure  # The tracebacks so far. It is empty exactly when nothing has failed.
        self.shown_commands: set[int] = set()  # The numbers of the commands that those tracebacks show.
        self.since = 0  # The position in the journal at which the next report starts.
        self.is_sequel = False  # The user has had a report, so the next has only the commands that are new.

    def report_from(self, position: int, *, is_sequel: bool = False) -> None:
        """Have the next report leave out what had ended by this position in the journal."""
        self.since = position
        self.is_sequel = is_sequel

    def note(self, outcome: Outcome, failure: str = "") -> None:
        """Take note of one event. The first failure decides the outcome, unless Ctrl-C follows."""
        if not self.failure or outcome is Outcome.INTERRUPTED:
            self.outcome = outcome
        self.failure = "\n".join(filter(None, [self.failure, failure]))

    def note_error(self, error: BaseException, text: str = "", outcome: Outcome | None = None) -> None:
        """Take note of an exception, which may be a skip. The default text is its traceback."""
        outcome = outcome or Outcome.of(error)
        if outcome.is_failure:
            drop_kit_frames(error)
            self.note(outcome, text or _traceback_of(error))
            self.shown_commands |= commands_shown_by(error)
        else:
            self.note(outcome)


def describe(error: BaseException) -> str:
    """Return the traceback as unittest prints it, without the frames of the runner and the kit."""
    scratch = unittest.TestResult()
    frames = getattr(error, "__traceback__", None)
    while frames and str(frames.tb_frame.f_globals.get("__name__")).startswith(_RUNNERS):
        frames = frames.tb_next
    try:
        scratch.addError(unittest.TestCase(), (type(error), error, frames))  # type: ignore[arg-type]
    except Exception:
        return f"{type(error).__name__}\n"
    [(_, text)] = scratch.errors
    return text


def _traceback_of(error: BaseException) -> str:
    """Return the traceback without the kit's frames. Unlike ``describe``, this leaves the error as it is."""
    try:
        described = traceback.TracebackException.from_exception(error)
        described.stack[:] = [each for each in described.stack if not each.filename.startswith(_KIT_FOLDER)]
        return "".join(described.format())
    except (OSError, ImportError):  # It imports modules on first use, which fails at the limit of open files.
        return f"{error!r}\n"
