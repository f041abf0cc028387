"""Learns how a test ended, by standing between it and the runner's result.

``TestCase._outcome`` can't tell: ``success`` is true again in ``tearDown``, and ``errors`` went in 3.11.
"""

from __future__ import annotations

import functools
import unittest
from collections.abc import Callable
from typing import Any, NamedTuple

from ..context.outcome import Outcome, Verdict
from ..context.variables import RepoRootChange
from ..system.runners import announce
from ..text.display import say
from .pytest_item import PytestItem

_PASSING = {"addSkip": Outcome.SKIPPED, "addExpectedFailure": Outcome.EXPECTED_FAILURE}
_FAILING = {"addError": Outcome.ERROR, "addFailure": Outcome.FAILED}
_RUNNERS = ("_pytest.", "pluggy.", "flaky.", "skyreach_testkit.pytest_plugin")
_HEARD = (*_PASSING, *_FAILING, "addSubTest", "addUnexpectedSuccess", "addSuccess", "stopTest")


class _Entry(NamedTuple):
    """One item of a result's ``failures`` or ``errors``."""

    entries: list[Any]
    position: int


class Observer:
    """Passes one test's calls on to the runner's result, and keeps a ``Verdict`` of what they say."""

    def __init__(self, result: Any, report_early: Callable[[], None]) -> None:
        self.verdict = Verdict()
        self.result = result
        # Remembered this early because a test may patch os.environ before it calls super().setUp().
        self.repo_root = RepoRootChange()
        self._report_early = report_early
        self._item = PytestItem.behind(result)
        self._last_entry: _Entry | None = None

    @property
    def node(self) -> str:
        return self._item.node if self._item else ""

    def forward(self, method: str, *args: Any, **kwargs: Any) -> Any:
        """Pass a call on to the result, and note what it says."""
        if method == "addSubTest" and args[-1] is not None:
            _, subtest, *_, error = args
            self.note_error(_raised(error), f"{subtest}\n")
            # pytest reports a subtest at once, with whatever sections it has by then.
            if self._item and self.verdict.failure:
                self._report_early()
        returned = self._call_result(method, *args, **kwargs)
        # Only now, because testtools offers `details=`, and calls again without if that was a TypeError.
        if method in _PASSING:
            self.verdict.note(_PASSING[method])
        elif method == "addUnexpectedSuccess":
            self.verdict.note(
                Outcome.UNEXPECTED_SUCCESS, "The test passed, but it is marked as an expected failure.\n"
            )
        elif method in _FAILING and (details := kwargs.get("details")) is not None:
            texts = [part.as_text() for part in details.values() if part.content_type.type == "text"]
            self.verdict.note(_FAILING[method], "\n".join(texts) or "The test failed.\n")
        elif method in _FAILING:
            _, error, *_ = (*args, *kwargs.values())
            self.note_error(_raised(error), otherwise=_FAILING[method])
        elif method == "addSubTest" and self._item:
            self._item.withdraw_report()
        return returned

    def _call_result(self, method: str, *args: Any, **kwargs: Any) -> Any:
        """Call the result, and note the entry that this adds to its lists, so the report can join it."""
        found = (getattr(self.result, name, None) for name in ("failures", "errors"))
        next_entries = [_Entry(entries, len(entries)) for entries in found if isinstance(entries, list)]
        returned = getattr(self.result, method)(*args, **kwargs)
        for entry in next_entries:
            if len(entry.entries) > entry.position:
                self._last_entry = entry
        return returned

    def note_error(self, error: BaseException, heading: str = "", otherwise: Outcome = Outcome.ERROR) -> None:
        """Take note of an exception. ``otherwise`` is the outcome if its type doesn't tell one."""
        outcome = Outcome.of(error)  # pytest.skip() and pytest.xfail() arrive as errors.
        self.verdict.note_error(
            error, heading + describe(error), otherwise if outcome is Outcome.ERROR else outcome
        )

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
        elif not self._append_to_last_entry(report):
            say(f"\n{report}")

    def _append_to_last_entry(self, report: str) -> bool:
        if self._last_entry is None:
            return False
        entries, index = self._last_entry
        match entries[index]:
            case (test, str(text)):
                entries[index] = (test, f"{text.rstrip()}\n\n{report}\n")
                return True
        return False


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


def _raised(error: Any) -> BaseException:
    """Return the exception in ``sys.exc_info()``, pytest's ``ExceptionInfo`` or Twisted's ``Failure``."""
    raised: BaseException = error[1] if isinstance(error, tuple) else getattr(error, "value", error)
    return raised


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
