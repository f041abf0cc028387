"""``build_once``: has a function fill a sandbox, once in a process, for tests' commands to read."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from ..record.format import BUILD_REASON
from ..system.locks import Lock
from ..system.runners import NOT_FAILURES, outcome_of, traceback_of
from ..text.display import brief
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
            except BaseException:  # Ctrl-C, or no sandbox: the next test may try again.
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
        function(opened.sandbox)
        if problems := session.take_problems():
            raise AssertionError(problems)
        session.conclude()
        lease = Lock(session.site.place.companion, shared=True)
    except BaseException as error:
        outcome = outcome_of(error)
        if outcome in NOT_FAILURES:
            session.close(outcome, "")
            return _Skipped(error)
        failure = traceback_of(error)
        report = session.close(outcome, failure)
        if outcome == "interrupted":
            raise
        return _Failed(f"the build {name!r} failed, and isn't run again:\n\n{failure}\n{report}")
    session.reporter.keep(BUILD_REASON)
    session.close("passed", "")
    return register(session.site.place, lease, session.builds.all)
