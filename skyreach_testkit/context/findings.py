"""The failures and warnings of one test that come from the kit."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..system.warning import Filters, Line, SandboxWarning, calling_line, issue
from ..text.display import first_few
from .identity import TestIdentity
from .settings import Settings

__unittest = __tracebackhide__ = True

_MOST_SHOWN = 5


@dataclass(frozen=True)
class _Question:
    """Something that the test still has to do, such as looking at a command that failed."""

    line: Line
    complaint: Callable[[], str]  # Empty once it has been done.
    is_required: bool  # Then the complaint is a failure, and otherwise a warning.
    filters: Filters = field(default_factory=Filters)


class Findings:
    """Warns, and holds each failure that can't be raised where it is found until the test ends."""

    def __init__(self, identity: TestIdentity, settings: Callable[[], Settings]) -> None:
        self._identity = identity
        self._settings = settings
        self._problems: list[str] = []
        self._sources: list[Callable[[], str]] = []
        self._reactions: list[Callable[[], str]] = []
        self._questions: list[_Question] = []
        self._has_failed = False
        self._is_closed = False

    def failure(self, message: str) -> BaseException:
        """The error that fails this test."""
        return self._settings().failure_type(message)

    def warn(self, message: str, line: Line | None = None) -> None:
        """For what is probably a mistake. The line is the one that the test is at, unless one is given."""
        line = line or self._line()
        if self._settings().strict:
            raise self.failure(_as_failure(message, line))
        issue(message, line)

    def defer(self, problem: str) -> None:
        """Fail the test at its end, or now if the sandbox's end has passed."""
        if self._is_closed:
            raise self.failure(problem)
        self._problems.append(problem)

    def add_source(self, take_problems: Callable[[], str]) -> None:
        """For problems that arise in other threads."""
        self._sources.append(take_problems)

    def on_problem(self, react: Callable[[], str]) -> None:
        """This is called when problems are handed over, and what it says follows them."""
        self._reactions.append(react)

    def warn_at_end(self, complaint: Callable[[], str]) -> None:
        """If the test would pass, what this then says is a warning for the present line."""
        self._questions.append(_Question(self._line(), complaint, is_required=False))

    def fail_at_end(self, complaint: Callable[[], str]) -> None:
        self._questions.append(_Question(self._line(), complaint, is_required=True))

    def has_problems(self) -> bool:
        """Whether the test is bound to fail, although nothing may have raised yet."""
        self._problems += filter(None, [take() for take in self._sources])
        self._has_failed = self._has_failed or bool(self._problems)
        return self._has_failed

    def take_problems(self) -> str:
        self.has_problems()
        problems = self._problems
        self._problems = []
        if problems:
            problems += filter(None, [react() for react in self._reactions])
        return "\n\n".join(problems)

    def conclude(self) -> None:
        """For a test that has passed so far, and will do no more. This raises if it fails after all."""
        questions = self._questions
        self._questions = []
        failures = []
        warning = None
        for question in questions:
            if not (complaint := question.complaint()):
                continue
            if question.is_required:
                failures.append(f"{question.line}: {complaint}")
            elif self._settings().strict:
                failures.append(_as_failure(complaint, question.line))
            else:
                try:
                    question.filters.issue_later(complaint, question.line)
                except SandboxWarning:
                    # Its traceback no longer leads to the test's line.
                    warning = warning or SandboxWarning(f"{question.line}: {complaint}")
        if failures:
            raise self.failure("\n\n".join(first_few(failures, _MOST_SHOWN)))
        if warning is not None:
            raise warning

    def close(self) -> None:
        self._is_closed = True
        # A test runner may hold on to the test, and so to this, until the whole suite ends.
        self._sources = []
        self._questions = []

    def _line(self) -> Line:
        identity = self._identity
        fallback = Line(identity.file or "<test>", 1, str(identity.namespace.get("__name__")))
        return calling_line(identity.function) or fallback


def _as_failure(warning: str, line: Line) -> str:
    return f"{line}: {warning}\n(This SandboxWarning fails the test because the sandbox is strict.)"
