"""``build_once``: has a function fill a sandbox, once in a process, for tests' commands to read."""

import inspect
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TypeVar

from ..builds.finished import Build, register
from ..context.outcome import Verdict
from ..record.format import BUILD_REASON
from ..system.locks import Lock
from ..text.display import brief, say
from .session import Session

__unittest = __tracebackhide__ = True

_Sandbox = TypeVar("_Sandbox")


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
    caller: Session,
    function: Callable[[_Sandbox], object],
    open_new: Callable[[str], tuple[_Sandbox, Session]],
) -> str:
    """Return the build's repo. ``open_new`` opens a sandbox of the given title."""
    caller.open_paths()
    if not callable(function):
        raise TypeError(f"build_once takes a function that is given a Sandbox, not {brief(function)}")
    key = (os.getpid(), function, caller.opened.project)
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
        raise caller.findings.failure(result.message)
    if isinstance(result, _Skipped):
        raise result.error.with_traceback(None)
    caller.builds.use(result)
    return result.paths.repo


def _build(
    function: Callable[[_Sandbox], object], open_new: Callable[[str], tuple[_Sandbox, Session]]
) -> Build | _Failed | _Skipped:
    """Run the function in a new sandbox, and return what each test that asks for this build gets."""
    name = getattr(function, "__name__", "build")
    sandbox, session = open_new(name)
    try:
        _check_that_it_ran(function(sandbox), session)
        session.judge(has_passed=True)
        lease = Lock(session.opened.paths.companion, shared=True)
    except BaseException as error:
        verdict = Verdict()
        verdict.note_error(error)
        report = session.close(verdict)
        if not verdict.failure:
            return _Skipped(error)
        if _was_interrupted(error):
            say(report)
            raise
        return _Failed(f"the build {name!r} failed, and isn't run again:\n\n{verdict.failure}\n{report}")
    session.reporter.keep(BUILD_REASON)
    session.close(Verdict())
    return register(session.opened.paths, lease, session.builds.all)


def _check_that_it_ran(returned: object, session: Session) -> None:
    """Refuse a result that stands for work still to be done, such as a coroutine or a generator."""
    if inspect.iscoroutine(returned) or inspect.isasyncgen(returned):
        if inspect.iscoroutine(returned):
            returned.close()  # Or Python would add a warning of its own.
        raise TypeError(
            "the function given to build_once is async, so it never ran: "
            "make it a plain function, which may call asyncio.run(...)"
        )
    if isinstance(returned, AbstractContextManager):
        returned = getattr(returned, "gen", None)  # Where @contextmanager keeps its generator.
    if inspect.isgenerator(returned) and inspect.getgeneratorstate(returned) == inspect.GEN_CREATED:
        raise TypeError(
            "the function given to build_once is a generator, or returns one, so its work never ran: "
            "make it a plain function, with a for loop and no yield"
        )
    if isinstance(returned, map):
        session.findings.warn(
            "the function given to build_once returned a map, which nothing will run: "
            "do that work in a for loop, and return nothing"
        )


def _was_interrupted(error: BaseException | None) -> bool:
    """Tell whether Ctrl-C or a time limit ended the build. Neither is an ``Exception``.

    They judge one test and not the build, so the next test tries again.
    """
    while isinstance(error, Exception):
        error = error.__context__  # The build's own clean-up may have raised another error on the way out.
    return error is not None
