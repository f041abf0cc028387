"""The ``with`` block of a check, which must not go unused or be left without its comparison."""

import contextlib
import enum
from typing import Generic, Protocol, TypeVar

from ..context.findings import Findings, Severity
from ..context.outcome import Outcome

__unittest = __tracebackhide__ = True

_Yielded = TypeVar("_Yielded", covariant=True)


class BlockCheck(Protocol[_Yielded]):
    """What is checked around a block."""

    def begin(self) -> _Yielded: ...

    def compare(self) -> str:
        """Return the failure, or "" if all is as expected."""


class _Stage(enum.Enum):
    """How far a block has come."""

    MADE = enum.auto()
    ENTERED = enum.auto()
    LEFT = enum.auto()


class CheckedBlock(Generic[_Yielded]):
    """Runs a check around a ``with`` block. As a generator, it would add contextlib to the traceback."""

    def __init__(self, name: str, check: BlockCheck[_Yielded], findings: Findings) -> None:
        self._name = name
        self._check = check
        self._findings = findings
        self._stage = _Stage.MADE
        self._hidden_failure = ""
        findings.add(self._never_entered, Severity.OMISSION)
        findings.add(self._never_compared)

    def __enter__(self) -> _Yielded:
        self._stage = _Stage.LEFT  # If the beginning fails, that error says it all.
        yielded = self._check.begin()
        self._stage = _Stage.ENTERED
        return yielded

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._stage = _Stage.LEFT
        if error is None:
            if failure := self._check.compare():
                raise self._findings.failure(failure)
        elif Outcome.of(error) in (Outcome.ERROR, Outcome.FAILED):
            # The error goes on its way. But the test may catch it, as assertRaises does, and then pass.
            with contextlib.suppress(Exception):
                self._hidden_failure = self._hidden_failure or self._check.compare()

    def _never_entered(self) -> str:
        if self._stage is not _Stage.MADE:
            return ""
        return (
            f"{self._name} was never entered, so it checked nothing: "
            "put `with` before it, and run the commands inside its block"
        )

    def _never_compared(self) -> str:
        if self._stage is _Stage.ENTERED:
            return f"the block of {self._name} was never left, so it checked nothing: use a `with` statement"
        if self._hidden_failure:
            return (
                f"an exception left the block of {self._name}, which therefore didn't fail, although "
                f"{self._hidden_failure}\nCatch the exception inside the block, so that the check is made."
            )
        return ""
