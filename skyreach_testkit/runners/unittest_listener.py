"""Hears how a ``TestCase`` fares, by wrapping methods of the runner's result while a sandbox is open.

Base classes and runners differ in their hooks, but each case tells a result how it went. ``_outcome`` can't
tell: its ``success`` is true again in ``tearDown``, and its ``errors`` went in Python 3.11.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..session.running import RunningTest, running_test
from ..session.session import Session
from ..settings.identity import TestIdentity
from ..settings.outcome import Event, Outcome
from ..system.warning import SandboxWarning
from ..text.display import say
from .detection import identify_case

_PASSING = {"addSkip": Outcome.SKIPPED, "addExpectedFailure": Outcome.EXPECTED_FAILURE}
_FAILING = {"addError": Outcome.ERROR, "addFailure": Outcome.FAILED}
_KNOWN = ("unittest", "unittest_parallel", "testtools")
_HEARD = ("startTest", *_PASSING, *_FAILING, "addSubTest", "addUnexpectedSuccess", "addSuccess", "stopTest")


class CaseTest(RunningTest):
    """One run of a ``TestCase`` that reports to a result."""

    def __init__(self, case: Any, result: Any, name: str = "", *, began_earlier: bool = False) -> None:
        super().__init__(name or case.id(), self._identify, began_earlier)
        self.case = case
        self.result = result
        self.has_mixin = False  # While this is so, the mixin ends the test, and ``stopTest`` doesn't.
        self.mixins_sandbox: Session | None = None
        self._last_failure: tuple[list[Any], int] | None = None  # Its place in one of the result's lists.

    def _identify(self) -> TestIdentity | None:
        # What reports an error in setUpClass or the like is no real case.
        return identify_case(self.case) if hasattr(self.case, "_testMethodName") else None

    def hear(self, method: str, call: functools.partial[Any]) -> Any:
        """Make one of the case's calls on the result, and note what it says."""
        event = _event_of(method, call.args, call.keywords)
        if method == "addSkip" and call.args and call.args[0] is not self.case:
            event = None  # Only a subtest: the test itself goes on.
        elif method == "addSubTest" and event:
            self.note_caught(event)  # Already now, because pytest reports a subtest at once.
        found = (getattr(self.result, name, None) for name in ("failures", "errors"))
        next_entries = [(entries, len(entries)) for entries in found if isinstance(entries, list)]
        returned = call()
        for entries, index in next_entries:
            if len(entries) > index:
                self._last_failure = entries, index
        # Only now, because testtools offers `details=`, and calls again without if that was a TypeError.
        if event is not None:
            self.note_caught(event)
        return returned

    def note_caught(self, event: Event) -> None:
        """Note an event on which the runner hasn't passed its own verdict yet."""
        self.note(event)

    def catch_up(self) -> None:
        # On Python 3.10 the result hears nothing until the cleanups end, and the case holds its errors.
        for _, error in getattr(getattr(self.case, "_outcome", None), "errors", ()):
            if error:
                self.note_caught(Event.of(error[1]))

    def fails_after_all(self, method: str) -> bool:
        """Judge the mixin's sandbox, before the case makes that call. Report what the kit has found."""
        try:
            if method == "addSuccess":
                _ = self.case.sandbox  # This raises if there is none. Twisted doesn't call _callSetUp.
            if self.mixins_sandbox is not None:
                has_passed = method != "addExpectedFailure" and self.verdict.outcome is Outcome.PASSED
                self.mixins_sandbox.judge(has_passed=has_passed)
        except (RuntimeError, SandboxWarning, self.case.failureException) as error:
            is_failure = isinstance(error, (SandboxWarning, self.case.failureException))
            instead = "addFailure" if is_failure else "addError"
            self.hear(instead, functools.partial(getattr(self.result, instead), self.case, sys.exc_info()))
            return True
        return False

    def after_teardown(self, finish: Callable[[], None]) -> None:
        """Call ``finish`` once the case's ``tearDown`` has run. As a rule it has, when ``run`` returns."""
        finish()

    def run_last_part(
        self, part: Callable[[], None], finish: Callable[[], None], *, is_whole_test: bool
    ) -> None:
        """Run code of the case's that no result hears of, judge the mixin's sandbox, and call ``finish``."""
        try:
            part()
            if self.mixins_sandbox is not None:
                self.mixins_sandbox.judge(has_passed=is_whole_test)
        except BaseException as error:
            self.note_caught(Event.of(error))
            raise
        finally:
            finish()

    def close_mixins_sandbox(self) -> None:
        session, self.mixins_sandbox = self.mixins_sandbox, None
        if session is not None:
            self.close(session)

    def end_of_case(self) -> None:
        """End the test, and show its reports."""
        try:
            with contextlib.suppress(Exception):  # That would abort the whole suite.
                self.show_reports()
        finally:
            self.end()

    def show_reports(self) -> None:
        """Put the reports beside the test's last failure if the runner shows them there, or print them."""
        if not (report := self.take_reports()):
            return
        # After Ctrl-C, the runner won't get to print its failures.
        if self._last_failure is not None and self.verdict.outcome is not Outcome.INTERRUPTED:
            entries, index = self._last_failure
            match entries[index]:
                case (test, _) if hasattr(test, "test_exception_info"):  # unittest-xml-reporting shows this.
                    test.test_exception_info = f"{test.test_exception_info.rstrip()}\n\n{report}\n"
                    return
                case (test, str(text)) if _is_known(self.result):
                    entries[index] = (test, f"{text.rstrip()}\n\n{report}\n")
                    return
        # A runner that has dealt with the failure may have replaced sys.stderr, ready for the next test.
        has_noted_it = self._last_failure is not None or self.verdict.outcome is Outcome.UNEXPECTED_SUCCESS
        say(f"\n{report}", sys.__stderr__ if has_noted_it and not _is_known(self.result) else sys.stderr)


def _is_known(result: object) -> bool:
    """Tell whether a result is sure to show its ``failures`` and ``errors`` only after the test has ended.

    One with methods of its own, such as a TAP runner's, may have printed the failure by now.
    """
    methods = [getattr(type(result), name, None) for name in (*_FAILING, "stopTest", "printErrors")]
    return all(str(getattr(each, "__module__", "")).partition(".")[0] in _KNOWN for each in methods if each)


def _event_of(method: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Event | None:
    """Return what a call of one of the result's methods says, or None if that changes no outcome."""
    values = (*args, *kwargs.values())
    if method in _PASSING:
        return Event(_PASSING[method])
    if method == "addUnexpectedSuccess":
        return Event(
            Outcome.UNEXPECTED_SUCCESS, "The test passed, but it is marked as an expected failure.\n"
        )
    if method == "addSubTest" and values[-1] is not None:
        return Event.of(_raised(values[-1]), heading=f"{values[1]}\n")
    if method in _FAILING and (details := kwargs.get("details")) is not None:  # From testtools.
        texts = [part.as_text() for part in details.values() if part.content_type.type == "text"]
        return Event(_FAILING[method], "\n".join(texts) or "The test failed.\n")
    if method in _FAILING:  # pytest.skip() and pytest.xfail() arrive as errors.
        return Event.of(_raised(values[1]), otherwise=_FAILING[method])
    return None


def _raised(error: Any) -> BaseException:
    """Return the exception in ``sys.exc_info()``, pytest's ``ExceptionInfo`` or Twisted's ``Failure``."""
    raised: BaseException = error[1] if isinstance(error, tuple) else getattr(error, "value", error)
    return raised


# Listening to a result

_listeners: dict[int, _Listener] = {}  # By the result's id.
_lock = threading.Lock()
_hearing: set[threading.Thread] = set()  # The threads that are inside a call that a listener has heard.


def listen(result: object, case: Any = None) -> Callable[[], None]:
    """Hear what this thread's tests tell the result, until the function that this returns is called.

    ``case`` is the one that is running already, if any.
    """
    thread = threading.current_thread()
    with _lock:
        listener = _listeners[id(result)] = _listeners.get(id(result)) or _Listener(result)
        listener.threads.append(thread)
    if case is not None and listener.test_of(thread) is None:
        CaseTest(case, result).begin()
    return functools.partial(listener.release, thread)


def with_own_attributes(result: object) -> object:
    """Return the result, or a stand-in if it has slots, since its methods can't be wrapped then."""
    if hasattr(result, "__dict__"):
        return result
    return types.SimpleNamespace(**{name: getattr(result, name, None) for name in dir(result)})


class _Listener:
    """Keeps a ``CaseTest`` for each test that reports to one result."""

    def __init__(self, result: object) -> None:
        self.result = result
        self.threads: list[threading.Thread] = []  # Each is here once for each time that it asked to listen.
        self._hooks = [_Hook(self, name) for name in _HEARD if hasattr(result, name)]

    def test_of(self, thread: threading.Thread) -> CaseTest | None:
        test = running_test(thread)
        return test if isinstance(test, CaseTest) and test.result is self.result else None

    def release(self, thread: threading.Thread) -> None:
        """Undo one ``listen``. After the last, the result has its own methods back."""
        test = self.test_of(thread)
        if test is not None and not test.has_mixin and self.threads.count(thread) == 1:
            test.at_end.callback(self._forget, thread)
            if not test.verdict.failure:  # Otherwise its report has yet to be shown.
                test.end_of_case()
        else:
            self._forget(thread)

    def _forget(self, thread: threading.Thread) -> None:
        with _lock:
            self.threads.remove(thread)
            if not self.threads:
                del _listeners[id(self.result)]
                for hook in self._hooks:
                    hook.remove()

    def hear(self, method: str, call: functools.partial[Any]) -> Any:
        """Pass one call on to the result, unless the kit has found a failure to report in its place."""
        case, *_ = (*call.args, *call.keywords.values())
        test = self.test_of(threading.current_thread())
        is_new = test is None or (method == "startTest" and case is not test.case)
        if test is None or is_new:
            test = CaseTest(case, self.result, began_earlier=method != "startTest")
        if method == "startTest":
            test.begin()
        elif method == "stopTest" and isinstance(interrupt := sys.exc_info()[1], KeyboardInterrupt):
            # Before run() returns, asyncio waits for its threads, and one may be waiting for a command.
            test.note(Event.of(interrupt))
            test.close_mixins_sandbox()
        elif method == "stopTest" and test.has_mixin:
            test.fails_after_all(method)  # No addSuccess follows a subtest that was skipped.
        elif (
            method in ("addSuccess", "addExpectedFailure") and test.has_mixin and test.fails_after_all(method)
        ):
            return None
        try:
            return test.hear(method, call)
        finally:
            # An error in setUpClass or the like comes without startTest and stopTest.
            if (is_new and method != "startTest") or (method == "stopTest" and not test.has_mixin):
                test.end_of_case()
            elif method == "stopTest" and test.verdict.outcome is Outcome.INTERRUPTED:
                test.show_reports()


class _Hook:
    """Stands in for one method of a result."""

    def __init__(self, listener: _Listener, name: str) -> None:
        self._listener = listener
        self._name = name
        self._method = getattr(listener.result, name)
        self._attributes = getattr(listener.result, "__dict__", {})
        self._was_on_instance = name in self._attributes
        self._attributes[name] = self

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        thread = threading.current_thread()
        if thread in _hearing or thread not in self._listener.threads:
            return self._method(*args, **kwargs)
        _hearing.add(thread)
        try:
            return self._listener.hear(self._name, functools.partial(self._method, *args, **kwargs))
        finally:
            _hearing.discard(thread)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as nothing. Django pickles a failed subtest, and its result along with it."""
        return bool, ()

    def remove(self) -> None:
        # If something has wrapped this in turn, it stays, and only passes calls on.
        if self._attributes.get(self._name) is self:
            del self._attributes[self._name]
            if self._was_on_instance:
                self._attributes[self._name] = self._method
