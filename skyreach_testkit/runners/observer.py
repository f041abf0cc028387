"""Learns how a test ended, by standing between it and the runner's result.

``TestCase._outcome`` can't tell: ``success`` is true again in ``tearDown``, and ``errors`` went in 3.11.
"""

from __future__ import annotations

import functools
import unittest
from collections.abc import Callable
from typing import Any

from ..environment.watch import watch_from_start_of_test
from ..session.results import FAILING_CALLS, PASSING_CALLS, Event, LastFailure, error_event, event_of
from ..settings.outcome import Outcome, Verdict, describe
from ..settings.variables import RepoRootChange
from ..system.runners import announce, is_pytest_item

__unittest = __tracebackhide__ = True

_HEARD = (*PASSING_CALLS, *FAILING_CALLS, "stopTest")


class Observer:
    """Passes one test's calls on to the runner's result, and keeps a ``Verdict`` of what they say."""

    def __init__(self, result: Any, report_early: Callable[[], None]) -> None:
        self.verdict = Verdict()
        self.result = result
        # Remembered this early because a test may patch os.environ before it calls super().setUp().
        self.repo_root = RepoRootChange()
        self.stop_watching_environ = watch_from_start_of_test()
        self._report_early = report_early
        self._item = PytestItem.behind(result)
        self._last_failure = LastFailure(result)

    @property
    def node(self) -> str:
        return self._item.node if self._item else ""

    def uses_fixture(self, name: str) -> bool:
        return self._item is not None and name in self._item.fixtures

    def forward(self, method: str, *args: Any, **kwargs: Any) -> Any:
        """Pass a call on to the result, and note what it says."""
        call = functools.partial(getattr(self.result, method), *args, **kwargs)
        event = event_of(method, args, kwargs)
        if method == "addSubTest":
            self._note(event)
            if self._item and self.verdict.failure:
                self._report_early()  # pytest reports a subtest at once.
            return self._last_failure.watch(call)
        returned = self._last_failure.watch(call)
        # Only now, because testtools offers `details=`, and calls again without if that was a TypeError.
        self._note(event)
        return returned

    def note_error(self, error: BaseException) -> None:
        self._note(error_event(error))

    def _note(self, event: Event | None) -> None:
        if event is not None and event.error is not None:
            self.verdict.note_error(event.error, event.text, event.outcome)
        elif event is not None:
            self.verdict.note(event.outcome, event.text)

    def verdict_so_far(self, case: unittest.TestCase) -> Verdict:
        """Return the verdict at ``tearDown``."""
        # On 3.10 the result hears nothing until the cleanups end, and the test holds its errors.
        held = [error[1] for _, error in getattr(vars(case).get("_outcome"), "errors", ()) if error]
        verdict = Verdict() if held else self.verdict
        for error in held:
            verdict.note_error(error, describe(error))
        return verdict

    def after_postponed_teardown(self, check: Callable[[], None], finish: Callable[[], None]) -> bool:
        """If the runner will call tearDown after run(), arrange to finish then."""

        def tear_down_and_finish(tear_down: Callable[[], None]) -> None:
            try:
                tear_down()
                check()
            except BaseException as error:
                self.note_error(error)
                raise
            finally:
                finish()

        if self._item is None or not self._item.wrap_postponed_teardown(tear_down_and_finish):
            return False
        if self.verdict.failure:
            self._report_early()
        return True

    def attach(self, report: str) -> None:
        """Put the report beside this test's failure. Printed text would be lost under ``-b``."""
        if not report:
            return
        if self.verdict.outcome is Outcome.INTERRUPTED:
            announce(f"\n{report}")  # The runner won't get to print its failures.
        elif self._item is not None:
            self._item.add_report(report)
        else:
            self._last_failure.append(report)


class ResultProxy:
    """Stands in for a result, with exactly its attributes: unittest asks whether it has ``addSubTest``."""

    def __init__(self, result: Any, hear: Callable[..., Any]) -> None:
        vars(self).update(_result=result, _hear=hear)

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._result, name)
        return functools.partial(self._hear, name) if name in _HEARD else attribute

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._result, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a blank result. A pickled case, which holds this, only names a failed subtest."""
        return unittest.TestResult, ()


# A TestCase that pytest runs.


class PytestItem:
    """One test of pytest's. It is also what pytest gives to a ``TestCase`` as its result."""

    def __init__(self, item: Any) -> None:
        self.node: str = item.nodeid
        self.fixtures: list[str] = item.fixturenames
        self._item = item
        self._is_reported = False

    @classmethod
    def behind(cls, result: object) -> PytestItem | None:
        return cls(result) if is_pytest_item(result) else None

    def add_report(self, report: str) -> None:
        """Add the report to the text of the test's next failure. Later calls do nothing."""
        from ..session import pytest_listener  # Only now, since it imports pytest.

        if not self._is_reported:
            self._is_reported = True
            pytest_listener.listen(self._item).add_report(report)

    def wrap_postponed_teardown(self, wrapper: Callable[[Callable[[], None]], None]) -> bool:
        """Hand tearDown to the wrapper if ``--pdb`` has put it off until after run(). Tell whether it has."""
        postponed = getattr(self._item, "_explicit_tearDown", None)
        if postponed is None:
            return False
        self._item._explicit_tearDown = lambda: wrapper(postponed)
        return True
