"""The finished builds that this process holds until it exits, and which of them a sandbox uses."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..storage import base, watcher
from ..storage.sandbox_paths import SandboxPaths
from ..system import slashed
from ..system.locks import Lock
from . import stored
from .modes import Modes, program_modes, restore


@dataclass(eq=False)
class Build:
    """A sandbox that a build's function has filled."""

    paths: SandboxPaths
    leases: list[Lock]  # They keep ``clean`` and other workers from removing it.
    needs: list[Build]  # All that it used, directly or through one another.
    modes: Modes
    is_shared: bool = False  # The last worker of the run removes it.
    unnoted_users: list[str] = field(default_factory=list)  # Those that a full disk kept out of its list.

    def add_user(self, user: SandboxPaths) -> None:
        """Have the build stay for as long as that sandbox does."""
        try:
            stored.note_user(self.paths, user)
        except OSError:
            self.unnoted_users.append(user.repo)


class Failed(NamedTuple):
    """The failure of each test that asks for this build."""

    message: str


class Skipped(NamedTuple):
    """The skip that the function raised, which each test that asks for the build raises again."""

    error: BaseException


Result = Build | Failed | Skipped

# By process id, since a forked child must neither trust nor remove its parent's builds.
_finished: dict[int, list[Build]] = {}
_last_steps: dict[int, list[Callable[[], None]]] = {}


class UsedBuilds:
    """The builds that one sandbox uses, in the order of their first use."""

    def __init__(self, user: SandboxPaths) -> None:
        self.all: list[Build] = []
        self._user = user

    def use(self, build: Build) -> None:
        for each in (build, *build.needs):
            if each not in self.all:
                each.add_user(self._user)
                restore(each.modes)
                self.all.append(each)

    def use_those_named_in(self, texts: Sequence[str]) -> None:
        """Use each build whose unique name is in one of the texts. ``setUpClass`` may have saved its path."""
        for build in _finished.get(os.getpid(), ()):
            if any(build.paths.name in text for text in texts):
                self.use(build)

    def names(self) -> list[str]:
        return [build.paths.name for build in self.all]

    def placeholders(self) -> dict[str, str]:
        """Return what a snapshot shows for each build. Those that it hasn't used share the next number."""
        placeholders = {}
        for build in _finished.get(os.getpid(), ()):
            number = 1 + (self.all.index(build) if build in self.all else len(self.all))
            name = f"[BUILD_{number}]" if number > 1 else "[BUILD]"
            placeholders[build.paths.repo] = name
            placeholders[build.paths.companion] = f"{name}.kit"
            placeholders[slashed.relpath(build.paths.repo, self._user.repo)] = name
        return placeholders


def finished_folders() -> list[str]:
    """Return the folders of all of this process's builds. A test may have a path from an earlier test."""
    places = [build.paths for build in _finished.get(os.getpid(), ())]
    return [folder for paths in places for folder in (paths.repo, paths.companion)]


def restore_modes() -> None:
    """Undo what earlier tests have done to the modes of the builds' programs."""
    for build in _finished.get(os.getpid(), ()):
        restore(build.modes)


def register(paths: SandboxPaths, lease: Lock, needs: list[Build]) -> Build:
    """Hold a build that this process has made, until the process ends."""
    build = _hold(Build(paths, [lease], needs, program_modes(paths.repo)))
    watcher.watch(watcher.BUILD, paths.parts)
    with contextlib.suppress(OSError), base.hold_caches(paths.base):
        os.mkdir(stored.bytecode_folder(paths))
    return build


def adopt(paths: SandboxPaths, needs: list[Build], modes: Modes) -> Build:
    """Hold a build that another worker has made. Raise ``FileNotFoundError`` if it has been removed."""
    for build in _finished.get(os.getpid(), ()):
        if build.paths == paths:
            return build
    lease = Lock(paths.companion, shared=True)
    if not os.path.isdir(paths.repo):
        lease.release()
        raise FileNotFoundError(paths.repo)
    return _hold(Build(paths, [lease], needs, modes, is_shared=True))


def share(build: Build) -> None:
    """Leave the removal of a build, and of those that it needs, to the last worker of the run."""
    for each in (build, *build.needs):
        each.is_shared = True
        watcher.forget(watcher.BUILD, each.paths.parts)


def _hold(build: Build) -> Build:
    with contextlib.suppress(OSError):
        build.leases.append(base.hold_caches(build.paths.base))
    _prepare_for_exit()
    _finished.setdefault(os.getpid(), []).append(build)
    return build


def after_letting_go(step: Callable[[], None]) -> None:
    """Have a function called when this process exits in order, once it holds no more builds."""
    _prepare_for_exit()
    _last_steps[os.getpid()].append(step)


def _prepare_for_exit() -> None:
    """See to it that ``_let_go`` also runs in a worker of ``multiprocessing``, where ``atexit`` may not."""
    if os.getpid() not in _last_steps:
        _last_steps[os.getpid()] = []
        if "multiprocessing.util" in sys.modules and sys.modules["multiprocessing"].parent_process():
            sys.modules["multiprocessing.util"].Finalize(None, _let_go, exitpriority=0)


@atexit.register
def _let_go() -> None:
    """Release this process's builds, and remove those that nobody needs. If it dies, the watcher does."""
    builds = _finished.pop(os.getpid(), [])
    for build in builds:
        for lease in build.leases:
            lease.release()
    own = [build for build in builds if not build.is_shared]
    stored.remove_unneeded([each.paths for each in own if not any(map(os.path.lexists, each.unnoted_users))])
    for build in own:
        watcher.forget(watcher.BUILD, build.paths.parts)
    for step in _last_steps.pop(os.getpid(), ()):
        step()
