"""Hears of failures from a unittest runner, by wrapping methods of its result while a block is open."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable
from typing import Any

from ..settings.identity import TestIdentity
from ..system import runners
from .results import FAILING_CALLS, LastFailure, event_of
from .sharing import RunningTest, open_blocks

__unittest = __tracebackhide__ = True
_listeners: list[_Listener] = []


def listen(result: object) -> None:
    """Pass on the failures that this thread's tests report to the result, until no block is open."""
    if not any(each.result is result for each in _of_this_thread()):
        _listeners.append(_Listener(result))


def stop_if_idle() -> None:
    """Give the results their own methods back, if no block is open and no report is waiting."""
    if not open_blocks():
        for listener in reversed(_of_this_thread()):
            if not listener.has_reports:
                _listeners.remove(listener)
                listener.stop()


def _of_this_thread() -> list[_Listener]:
    return [each for each in _listeners.copy() if each.thread is threading.current_thread()]


class _Hook:
    """Stands in for one method of a result."""

    def __init__(self, result: object, name: str, listener: _Listener) -> None:
        self.listener: _Listener | None = listener
        self._name = name
        self._method = getattr(result, name)
        self._was_on_instance = name in vars(result)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        call = functools.partial(self._method, *args, **kwargs)
        if self.listener is None or self.listener.thread is not threading.current_thread():
            return call()
        return self.listener.hear(self._name, call, args, kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as nothing. Django pickles a failed subtest, and its result along with it."""
        return bool, ()

    def remove(self, result: object) -> None:
        self.listener = None  # If something has wrapped this in turn, it stays, and only passes calls on.
        if vars(result).get(self._name) is self:
            del vars(result)[self._name]
            if self._was_on_instance:
                vars(result)[self._name] = self._method


class _Listener:
    """Keeps a ``RunningTest`` for each test that one thread reports to one result."""

    def __init__(self, result: object) -> None:
        self.result = result
        self.thread = threading.current_thread()
        self._test: RunningTest | None = None
        self._last_failure = LastFailure(result)
        self._hooks = []
        for name in ("startTest", *FAILING_CALLS, "stopTest"):
            with contextlib.suppress(AttributeError, TypeError):  # It lacks that method, or has slots.
                hook = vars(result)[name] = _Hook(result, name, self)
                self._hooks.append(hook)
        if case := runners.case_reporting_to(result):
            self._begin(case)

    @property
    def has_reports(self) -> bool:
        return self._test is not None and self._test.has_reports

    def stop(self) -> None:
        self._end()
        for hook in self._hooks:
            hook.remove(self.result)

    def hear(
        self, method: str, call: Callable[[], Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        """Make one call on the result, and note what it says."""
        event = event_of(method, args, kwargs)
        returned = self._last_failure.watch(call)
        case, *_ = (*args, *kwargs.values())
        if method == "startTest":
            self._begin(case)
        elif method == "stopTest":
            self._end()
            stop_if_idle()
        elif event is not None and event.outcome.is_failure:
            # An error in setUpClass or the like comes without startTest and stopTest.
            is_alone = self._test is None
            test = self._test or _running_test(case, began_earlier=True)
            test.note_failure(*event)
            if is_alone:
                self._report(test)
        return returned

    def _begin(self, case: Any) -> None:
        self._end()
        self._test = _running_test(case)

    def _end(self) -> None:
        test, self._test = self._test, None
        if test is not None:
            self._report(test)

    def _report(self, test: RunningTest) -> None:
        """Put the test's reports beside its last failure, and forget the test."""
        try:
            if report := test.take_reports():
                self._last_failure.append(report)
        finally:
            test.end()
            self._last_failure = LastFailure(self.result)


def _running_test(case: Any, *, began_earlier: bool = False) -> RunningTest:
    is_a_test = hasattr(case, "_testMethodName")
    return RunningTest(
        case.id(), lambda: TestIdentity.of_case(case) if is_a_test else None, began_earlier=began_earlier
    )
