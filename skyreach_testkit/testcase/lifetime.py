"""The sandbox of one ``TestCase``, from the start of its run to the verdict."""

import contextlib
import sys
import unittest
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from ..context.variables import remember_repo_root
from ..sandbox import Sandbox
from ..session.session import Session
from ..system.runners import announce
from ..system.warning import SandboxWarning
from .observer import Outcome

__unittest = True


class _PerTest(property):
    """Runners and tools read every attribute of a class, so only using this one as a value is an error."""

    def _refuse(self, *_: object, kind: type[Exception] = RuntimeError) -> NoReturn:
        raise kind(
            "sandbox and repo belong to one test, so the class has neither, in setUpClass or elsewhere: use "
            "self.sandbox and self.repo, and for work that tests share, self.build_once(function) in setUp"
        )

    __fspath__ = __truediv__ = __str__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        self._refuse(kind=AttributeError)


if TYPE_CHECKING:
    per_test = property
else:
    per_test = _PerTest


class Lifetime:
    """All that the mixin holds. It stays behind when Django pickles the case of a failed subtest."""

    def __init__(self) -> None:
        self.sandbox: Sandbox | None = None
        self.session: Session | None = None  # Only while it is open.
        self.setup_values: dict[str, Any] = {}  # The attributes with which it was made.
        self.outcome: Outcome | None = None
        self._restore_repo_root: Callable[[], None] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Lifetime, ()

    def begin(self, sandbox: Sandbox, session: Session, setup_values: dict[str, Any]) -> None:
        self.setup_values = setup_values
        self.sandbox = sandbox
        self.session = session
        if self.outcome is not None:
            session.reporter.shown_commands = self.outcome.shown_commands

    def sandbox_of(self, case: unittest.TestCase) -> Sandbox:
        if self.sandbox is None:
            raise RuntimeError(
                f"this test has no sandbox: {type(case).__name__}.setUp() must call super().setUp(), "
                "before it uses self.repo or runs a command"
            )
        return self.sandbox

    def observe(self, result: unittest.TestResult | None) -> Outcome:
        # Remembered this early because a test may patch os.environ before it calls super().setUp().
        self._restore_repo_root = remember_repo_root()
        self.outcome = Outcome(result, self._report_early)
        return self.outcome

    def hear(self, case: unittest.TestCase, outcome: Outcome, method: str, *args: Any, **kwargs: Any) -> Any:
        """One call to the result. Bases differ in their hooks, but each gives its verdict there."""
        __tracebackhide__ = True
        if method == "stopTest" and isinstance(interrupt := sys.exc_info()[1], KeyboardInterrupt):
            # Before run() returns, asyncio waits for its threads, and one may be waiting for a command.
            outcome.forward(method, *args, **kwargs)
            outcome.note_error(interrupt)
            return self.finish()
        if method == "addSkip" and args and getattr(args[0], "test_case", None) is case:
            return outcome.result.addSkip(*args, **kwargs)  # Only a subtest: the test itself goes on.
        try:
            if method == "addSuccess":
                self.sandbox_of(case)  # Twisted doesn't call _callSetUp.
            if method in ("addSuccess", "addExpectedFailure", "stopTest"):
                self.check(case)
            # No addSuccess follows a subtest that was skipped.
            if method in ("addSuccess", "stopTest") and outcome.name == "passed":
                self.conclude()
        except (RuntimeError, SandboxWarning, case.failureException) as error:
            verdict = (
                "addFailure" if isinstance(error, (SandboxWarning, case.failureException)) else "addError"
            )
            outcome.forward(verdict, case, sys.exc_info())
            if method != "stopTest":
                return None
        return outcome.forward(method, *args, **kwargs)

    def check(self, case: unittest.TestCase) -> None:
        if self.session is not None and (problems := self.session.take_problems()):
            raise case.failureException(problems)

    def conclude(self) -> None:
        if self.session is not None:
            self.session.conclude()

    def _report_early(self) -> None:
        if self.outcome is not None and self.session is not None:
            with contextlib.suppress(Exception):
                self.outcome.attach(self.session.report(self.outcome.name, self.outcome.failure))

    def finish_unobserved(self) -> None:
        self.outcome = Outcome(None, self._report_early)
        self.outcome.note("unknown", "setUp() was called outside run(), so the outcome is not known.\n")
        self.finish()

    def finish(self) -> None:
        outcome = self.outcome
        session = self.session
        restore = self._restore_repo_root
        self.outcome = None
        self.session = None
        self._restore_repo_root = None
        report = session.close(outcome.name, outcome.failure) if outcome and session else ""
        if restore is not None:
            restore()
        if outcome is not None and outcome.failure:
            # An exception from here would abort the whole suite.
            with contextlib.suppress(Exception):
                outcome.attach(report)
        elif report:
            announce(report)
