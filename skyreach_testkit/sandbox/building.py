"""``build_once``: has a function fill a sandbox, once in a process, for tests' commands to read."""

import functools
import inspect
import os
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Generic, TypeVar

from ..record.format import BUILD_REASON
from ..system.locks import Lock
from ..system.runners import NOT_FAILURES, outcome_of, traceback_of
from ..text.display import brief, say
from .builds import Build, register
from .session import Session

__unittest = __tracebackhide__ = True

_Sandbox = TypeVar("_Sandbox")


@dataclass(frozen=True)
class Opened(Generic[_Sandbox]):
    """The sandbox in which a build is made."""

    sandbox: _Sandbox
    session: Session


@dataclass(frozen=True)
class _Failed:
    """The failure of each test that asks for this build."""

    message: str


@dataclass(frozen=True)
class _Skipped:
    """The skip that the function raised, which each test that asks for the build raises again."""

    error: BaseException


_IN_PROGRESS = _Failed("a build asks for its own result: call build_once only for other functions")

# The keys start with the process id, since a forked child must not trust its parent's builds.
_locks: dict[tuple[object, ...], threading.RLock] = {}
_results: dict[tuple[object, ...], Build | _Failed | _Skipped] = {}


def build_once(
    caller: Session, function: Callable[[_Sandbox], object], open_new: Callable[[str], Opened[_Sandbox]]
) -> str:
    """Return the build's repo. ``open_new`` opens a sandbox of the given title."""
    caller.open_place()
    if not callable(function):
        raise TypeError(f"build_once takes a function that is given a Sandbox, not {brief(function)}")
    key = (os.getpid(), function, caller.site.project)
    with _locks.setdefault(key, threading.RLock()):
        if key not in _results:
            _results[key] = _IN_PROGRESS
            try:
                _results[key] = _build(function, open_new)
            except BaseException:  # It was interrupted, or got no sandbox: the next test may try again.
                del _results[key]
                raise
    result = _results[key]
    if isinstance(result, _Failed):
        raise caller.verdict.failure(result.message)
    if isinstance(result, _Skipped):
        raise result.error.with_traceback(None)
    caller.builds.use(result)
    return result.place.repo


def _build(
    function: Callable[[_Sandbox], object], open_new: Callable[[str], Opened[_Sandbox]]
) -> Build | _Failed | _Skipped:
    name = getattr(function, "__name__", "build")
    opened = open_new(name)
    session = opened.session
    try:
        _check_that_it_ran(function(opened.sandbox), opened)
        if problems := session.take_problems():
            raise AssertionError(problems)
        session.conclude()
        lease = Lock(session.site.place.companion, shared=True)
    except BaseException as error:
        outcome = "interrupted" if _comes_from_a_signal(error) else outcome_of(error)
        if outcome in NOT_FAILURES:
            session.close(outcome, "")
            return _Skipped(error)
        failure = traceback_of(error)
        report = session.close(outcome, failure)
        if outcome == "interrupted":
            say(report)
            raise
        return _Failed(f"the build {name!r} failed, and isn't run again:\n\n{failure}\n{report}")
    session.reporter.keep(BUILD_REASON)
    session.close("passed", "")
    return register(session.site.place, lease, session.builds.all)


def _check_that_it_ran(returned: object, opened: Opened[_Sandbox]) -> None:
    """This goes by what the call returned, since a decorator may well run an async function to its end."""
    if inspect.iscoroutine(returned) or inspect.isasyncgen(returned):
        if inspect.iscoroutine(returned):
            returned.close()  # Or Python would add a warning of its own.
        raise TypeError(
            "the function given to build_once is async, so it never ran: "
            "make it a plain function, which may call asyncio.run(...)"
        )
    if isinstance(returned, AbstractContextManager):
        returned = getattr(returned, "gen", None)  # Where @contextmanager keeps its generator.
    if inspect.isgenerator(returned):
        if inspect.getgeneratorstate(returned) != inspect.GEN_CREATED:
            return
        if any(value is opened.sandbox for value in inspect.getgeneratorlocals(returned).values()):
            raise TypeError(
                "the function given to build_once is a generator, or returns one, so its work never ran: "
                "make it a plain function, with a for loop and no yield"
            )
    elif not isinstance(returned, map):
        return
    # It may be only a by-product, such as the result of Path.glob().
    opened.session.verdict.warn(
        f"the function given to build_once returned a {type(returned).__name__}, which nothing will run: "
        "do that work in a for loop, and return nothing"
    )


def _comes_from_a_signal(error: BaseException | None) -> bool:
    """A time limit like pytest-timeout's raises in a signal handler. That judges one test, not the build."""
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    functions = [each.func if isinstance(each, functools.partial) else each for each in handlers]
    codes = {getattr(function, "__code__", None) for function in functions}
    # The build's own clean-up may have raised another error on the way out.
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__)):
            return True
        error = error.__context__
    return False
