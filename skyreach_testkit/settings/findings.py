"""The failures and warnings that the kit itself finds in one test."""

import enum
import os
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field

from ..system.warning import Filters, Line, SandboxWarning, calling_line, issue
from ..text.display import first_few, hidden
from .identity import TestIdentity
from .keywords import ChangeableKeywords

_MOST_SHOWN = 5


class Severity(enum.Enum):
    """What a finding does to its test."""

    WARNING = enum.auto()  # If the test would pass, it gets a warning.
    OMISSION = enum.auto()  # If the test would pass, it fails, for something that it left undone.
    FAILURE = enum.auto()  # The test fails, even if it skips or is expected to fail.


@dataclass(eq=False, repr=False)
class _Finding:
    """Something that may be wrong by the time that the test ends."""

    check: Callable[[], str]  # Returns what is wrong, or "" if nothing is.
    severity: Severity
    line: Line
    subject: Callable[[], object]  # Returns what the test could still look at to put this right, or None.
    filters: Filters = field(default_factory=Filters)
    reported: str = ""  # What a failure has said of it so far.


class Findings:
    """Warns, and holds each failure that can't be raised where it is found until the test ends."""

    def __init__(self, identity: TestIdentity, settings: Callable[[], ChangeableKeywords]) -> None:
        self._identity = identity
        self._settings = settings
        self._findings: list[_Finding] = []
        self._is_closed = False

    def failure(self, message: str) -> BaseException:
        """Return the error that fails this test with that message."""
        return self._settings().failure_type(hidden(message))

    def warn(self, message: str, line: Line | None = None) -> None:
        """Warn now of a probable mistake, or fail a strict test. The default line is where the test is."""
        line = line or self._line()
        if self._settings().strict:
            raise self.failure(_as_failure(message, line))
        issue(hidden(message), line)

    def add(
        self,
        check: Callable[[], str],
        severity: Severity = Severity.WARNING,
        *,
        subject: Callable[[], object] = lambda: None,
    ) -> None:
        """Call ``check`` when the test ends, and report any text that it returns, at the caller's line.

        The check of a ``FAILURE`` may be called earlier too. It returns all that it has found so far.
        ``subject`` returns the result that a warning is about, for as long as the test holds that.
        """
        if self._is_closed and severity is Severity.FAILURE and (text := check()):
            raise self.failure(text)  # No ending is left to raise it.
        self._findings.append(_Finding(check, severity, self._line(), subject))

    def has_failure(self) -> bool:
        """Tell whether the test is bound to fail, although nothing may have raised yet."""
        return any(each.check() for each in self._findings if each.severity is Severity.FAILURE)

    def take_failures(self) -> str:
        """Return the text of the failures that have been found since the last call."""
        news = []
        for finding in [each for each in self._findings if each.severity is Severity.FAILURE]:
            text = finding.check()
            news.append(text.removeprefix(finding.reported).strip("\n"))
            finding.reported = text
        return "\n\n".join(filter(None, news))

    def conclude(self, *, test_goes_on: bool = False) -> None:
        """Issue the warnings of a test that has passed so far, and raise if it fails after all.

        If the ``test_goes_on``, as after a ``with`` block, a warning about a result that it still holds waits
        until it lets go of that result.
        """
        due = [each for each in self._findings if each.severity is not Severity.FAILURE]
        self._findings = [each for each in self._findings if each.severity is Severity.FAILURE]
        failures = []
        warning = None
        for finding in due:
            if not (text := hidden(finding.check())):
                continue
            if finding.severity is Severity.OMISSION:
                failures.append(f"{finding.line}: {text}")
            elif self._settings().strict:
                failures.append(_as_failure(text, finding.line))
            elif (
                test_goes_on
                and (held := finding.subject()) is not None
                and not finding.filters.makes_error(text, finding.line)  # A finalizer can't fail a test.
            ):
                weakref.finalize(held, _warn_if_still_due, finding, os.getpid())
            else:
                try:
                    finding.filters.issue_later(text, finding.line)
                except SandboxWarning:
                    # Its traceback no longer leads to the test's line.
                    warning = warning or SandboxWarning(f"{finding.line}: {text}")
        if failures:
            raise self.failure("\n\n".join(first_few(failures, _MOST_SHOWN)))
        if warning is not None:
            raise warning

    def close(self) -> None:
        self._is_closed = True
        self._findings = []  # A test runner may hold on to the test, and so to this, until the suite ends.

    def _line(self) -> Line:
        return calling_line(self._identity.function) or self._identity.first_line()


def _warn_if_still_due(finding: _Finding, owner: int) -> None:
    """Issue a warning that was put off, unless the test has put it right since, or this is a forked child."""
    if os.getpid() == owner and (text := finding.check()):
        finding.filters.issue_later(hidden(text), finding.line)


def _as_failure(warning: str, line: Line) -> str:
    return f"{line}: {warning}\n(This SandboxWarning fails the test because the sandbox is strict.)"
