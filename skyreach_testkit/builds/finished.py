"""Finished builds: which of them a sandbox uses, and their removal when the process ends."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
import traceback
from dataclasses import dataclass, field
from typing import NoReturn

from ..storage import base
from ..storage.removal import remove
from ..storage.sandbox_paths import SandboxPaths
from ..system.locks import Lock
from .modes import ProgramModes


@dataclass(eq=False)
class Build:
    """A sandbox that ``build_once`` has filled."""

    paths: SandboxPaths
    leases: list[Lock]  # They keep ``clean`` away.
    needs: list[Build]
    modes: ProgramModes
    users: set[str] = field(default_factory=set)  # The repos of the sandboxes that used it.


# By process id, since a forked child must neither trust nor remove its parent's builds.
_finished: dict[int, list[Build]] = {}


class UsedBuilds:
    """The builds that one sandbox uses, in the order of their first use."""

    def __init__(self, user: SandboxPaths) -> None:
        self.all: list[Build] = []
        self._user = user

    def use(self, build: Build) -> None:
        for each in (build, *build.needs):
            each.users.add(self._user.repo)
            if each not in self.all:
                each.modes.restore()
                self.all.append(each)

    def names(self) -> list[str]:
        return [build.paths.name for build in self.all]

    def placeholders(self) -> dict[str, str]:
        """Return what a snapshot shows for each build. Those that it didn't ask for share the next number."""
        placeholders = {}
        for build in _finished.get(os.getpid(), ()):
            number = 1 + (self.all.index(build) if build in self.all else len(self.all))
            name = f"[BUILD_{number}]" if number > 1 else "[BUILD]"
            placeholders[build.paths.repo] = name
            placeholders[build.paths.companion] = f"{name}.kit"
            placeholders[os.path.relpath(build.paths.repo, self._user.repo)] = name
        return placeholders


def finished_folders() -> list[str]:
    """Return the folders of all of this process's builds. A test may have a path from an earlier test."""
    places = [build.paths for build in _finished.get(os.getpid(), ())]
    return [folder for paths in places for folder in (paths.repo, paths.companion)]


def restore_modes() -> None:
    """Undo what earlier tests have done to the modes of the builds' programs."""
    for build in _finished.get(os.getpid(), ()):
        build.modes.restore()


def register(paths: SandboxPaths, lease: Lock, needs: list[Build]) -> Build:
    """Hold a finished build until this process ends."""
    build = Build(paths, [lease], needs, ProgramModes(paths.repo))
    with contextlib.suppress(OSError):
        build.leases.append(base.hold_caches(paths.base))
        os.mkdir(_bytecode_folder(paths))
    if os.getpid() not in _finished:
        _remove_at_exit()
    _finished.setdefault(os.getpid(), []).append(build)
    return build


def _bytecode_folder(paths: SandboxPaths) -> str:
    return f"{paths.base}/{base.CACHES}/{base.PYTHON_CACHE}/{paths.name}"


def _remove_at_exit() -> None:
    """Have the builds removed when this process ends. ``atexit`` doesn't run in a pool's workers."""
    import multiprocessing.util

    def remove_and_die(number: int, _: object) -> None:
        _remove_unneeded()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    multiprocessing.util.Finalize(None, _remove_unneeded, exitpriority=0)
    if multiprocessing.parent_process() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        with contextlib.suppress(ValueError):  # Only the main thread may. Then they are left to `clean`.
            signal.signal(signal.SIGTERM, remove_and_die)
    if _is_forked_test():
        _remove_before_os_exit()


def _is_forked_test() -> bool:
    """Whether pytest-forked has made this process for one test."""
    innermost = sys._current_frames().get(threading.main_thread().ident or 0)
    modules = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(innermost))
    return "pytest_forked" in modules


def _remove_before_os_exit() -> None:
    """Wrap ``os._exit``, by which pytest-forked leaves without running any hook.

    A sandbox's end would be too early, since the test may use the build after its ``with`` block.
    """
    real_exit = os._exit

    def remove_and_exit(status: int) -> NoReturn:
        try:
            _remove_unneeded()
        finally:
            real_exit(status)

    os._exit = remove_and_exit


def _remove_unneeded() -> None:
    for build in reversed(_finished.get(os.getpid(), [])):
        if not any(map(os.path.lexists, build.users)):
            with contextlib.suppress(OSError):
                os.rename(_bytecode_folder(build.paths), f"{build.paths.companion}/bytecode")
            remove(build.paths)
