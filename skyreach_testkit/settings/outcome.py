"""How a test has ended, or has fared so far."""

from __future__ import annotations

import enum
import sys
import traceback
from typing import NamedTuple

from ..process.result import commands_shown_by, drop_kit_frames
from ..system.warning import SandboxWarning

_KIT = __name__.partition(".")[0]
_NOT_THE_TESTS = (_KIT, "unittest", "_pytest", "pluggy", "flaky")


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


class Event(NamedTuple):
    """One thing that has happened to a test. The text and the error are for a failure."""

    outcome: Outcome
    text: str = ""
    error: BaseException | None = None

    @classmethod
    def of(cls, error: BaseException, heading: str = "", otherwise: Outcome = Outcome.ERROR) -> Event:
        """Return the event of an exception. ``otherwise`` is the outcome if its type doesn't tell one."""
        outcome = Outcome.of(error)
        if not outcome.is_failure:
            return cls(outcome)
        hide_kit_frames(error)  # Before the runner formats it.
        return cls(otherwise if outcome is Outcome.ERROR else outcome, heading + describe(error), error)


class Verdict:
    """A test's outcome so far, with its failures."""

    def __init__(self) -> None:
        self.outcome = Outcome.PASSED
        self.failure = ""  # The tracebacks so far. It is empty exactly when nothing has failed.
        self.shown_commands: set[int] = set()  # The numbers of the commands that those tracebacks show.

    def note(self, outcome: Outcome, failure: str = "", error: BaseException | None = None) -> None:
        """Add an event. The first failure decides the outcome, unless Ctrl-C follows."""
        if not self.failure or outcome is Outcome.INTERRUPTED:
            self.outcome = outcome
        self.failure = "\n".join(filter(None, [self.failure, failure]))
        self.shown_commands |= commands_shown_by(error)


# Tracebacks


def describe(error: BaseException) -> str:
    """Return the traceback, without the frames of the runner and the kit."""
    try:
        described = traceback.TracebackException.from_exception(error)
        modules = [
            str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_tb(error.__traceback__)
        ]
        frames = zip(described.stack, modules, strict=False)
        described.stack[:] = [each for each, name in frames if name.partition(".")[0] not in _NOT_THE_TESTS]
        return "".join(described.format())
    except Exception:  # It imports modules on first use, which fails at the limit of open files.
        return f"{type(error).__name__}\n"


def hide_kit_frames(error: BaseException | None = None) -> None:
    """Have unittest and pytest leave the kit out of tracebacks. pytest's ``--full-trace`` still shows it."""
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{_KIT}.") and module is not None:
            vars(module).update(__unittest=True, __tracebackhide__=True)
    if error is not None:
        drop_kit_frames(error)
