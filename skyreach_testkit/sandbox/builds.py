"""``build_once``: sandboxes that are filled once in a process, and that tests' commands then only read."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..launch.context import Launch
from ..record.format import BUILD_REASON
from ..storage import base, naming
from ..storage.place import Place
from ..storage.removal import remove
from ..system.locks import Lock
from ..system.runners import NOT_FAILURES, outcome_of, traceback_of
from ..text.display import brief

if TYPE_CHECKING:
    from .sandbox import Sandbox
    from .session import Session

__unittest = __tracebackhide__ = True


@dataclass(eq=False)
class _Build:
    """A finished build."""

    place: Place
    leases: list[Lock]  # They keep ``clean`` away.
    needs: list[_Build]
    users: set[str] = field(default_factory=set)  # The repos of the sandboxes that used it.


# All by process id, since a forked child must neither trust nor remove its parent's builds.
_locks: dict[tuple[object, ...], threading.RLock] = {}
_results: dict[tuple[object, ...], _Build | BaseException | str] = {}
_finished: dict[int, list[_Build]] = {}


class UsedBuilds:
    """The builds that one sandbox uses, in the order of their first use."""

    def __init__(self, session: Session) -> None:
        self.all: list[_Build] = []
        self._session = session

    def build_once(self, function: Callable[[Sandbox], object]) -> str:
        session = self._session
        session.open_place()
        if not callable(function):
            raise TypeError(f"build_once takes a function that is given a Sandbox, not {brief(function)}")
        key = (os.getpid(), function, session.project)
        with _locks.setdefault(key, threading.RLock()):
            if key not in _results:
                _results[key] = "a build asks for its own result: call build_once only for other functions"
                try:
                    _results[key] = _build(function, session)
                except BaseException:  # Ctrl-C, or no sandbox: the next test may try again.
                    del _results[key]
                    raise
        result = _results[key]
        if not isinstance(result, _Build):
            raise session.failure_type(result) if isinstance(result, str) else result.with_traceback(None)
        self._use(result)
        return result.place.repo

    def folders_for(self, launch: Launch) -> list[str]:
        """A test may have the path from an earlier test, without asking for it."""
        for build in _finished.get(os.getpid(), ()):
            if build not in self.all and build.place.name in str((launch.argv, launch.programs, launch.env)):
                self._use(build)
        return [folder for build in self.all for folder in (build.place.repo, build.place.companion)]

    def placeholders(self) -> dict[str, str]:
        names = {}
        for number, build in enumerate(self.all, 1):
            name, place = f"[BUILD_{number}]" if number > 1 else "[BUILD]", build.place
            names.update({place.repo: name, place.companion: f"{name}.kit"})
            names[os.path.relpath(place.repo, self._session.place.repo)] = name
        return names

    def _use(self, build: _Build) -> None:
        for each in (build, *build.needs):
            each.users.add(self._session.place.repo)
            self.all += [each] * (each not in self.all)


def _build(function: Callable[[Sandbox], object], caller: Session) -> _Build | BaseException | str:
    """Return the build, the skip that it raised, or the failure of each test that asks for it."""
    from .sandbox import Sandbox, session_of

    name, options = getattr(function, "__name__", "build"), caller.options
    sandbox = Sandbox(
        name,
        suite=naming.BUILDS,
        project_root=caller.project,
        base=caller.given_base,
        isolation=options.isolation,
        timeout=options.timeout,
    )
    session = session_of(sandbox)
    session.origin = caller.origin
    session.open()
    try:
        function(sandbox)
        if problems := session.take_problems():
            raise AssertionError(problems)
        leases = [Lock(session.place.companion, shared=True)]
    except BaseException as error:
        outcome = outcome_of(error)
        failure = "" if outcome in NOT_FAILURES else traceback_of(error)
        report = session.close(outcome, failure)
        if outcome == "interrupted":
            raise
        return f"the build {name!r} failed, and isn't run again:\n\n{failure}\n{report}" if failure else error
    session.keep_reason = BUILD_REASON
    session.close("passed", "")
    with contextlib.suppress(OSError):
        leases.append(base.hold_caches(session.place.base))
        os.mkdir(_bytecode_folder(session.place))
    if os.getpid() not in _finished:
        _remove_at_exit()
    _finished.setdefault(os.getpid(), []).append(build := _Build(session.place, leases, session.builds.all))
    return build


def _bytecode_folder(place: Place) -> str:
    return f"{place.base}/{base.CACHES}/{base.PYTHON_CACHE}/{place.name}"


def _remove_at_exit() -> None:
    """``atexit`` doesn't run in multiprocessing's workers, and a pool ends them with SIGTERM."""
    import multiprocessing.util

    def remove_and_die(number: int, _: object) -> None:
        _remove_unneeded()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    multiprocessing.util.Finalize(None, _remove_unneeded, exitpriority=0)
    if multiprocessing.parent_process() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        with contextlib.suppress(ValueError):  # Only the main thread may. Then they are left to `clean`.
            signal.signal(signal.SIGTERM, remove_and_die)


def _remove_unneeded() -> None:
    for build in reversed(_finished.get(os.getpid(), [])):
        if not any(map(os.path.lexists, build.users)):
            with contextlib.suppress(OSError):
                os.rename(_bytecode_folder(build.place), f"{build.place.companion}/bytecode")
            remove(build.place)
