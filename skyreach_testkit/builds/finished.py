"""The finished builds that this process holds until it exits, and which of them a sandbox uses.

The last two sections are about a build on disk: removing it, and undoing a test's ``chmod`` of its programs.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import stat
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..files.tree import walk
from ..storage import base, watcher
from ..storage.paths import SandboxPaths
from ..storage.removal import remove
from ..system import files, slashed
from ..system.writing import append_to_file


@dataclass(eq=False, repr=False)
class Build:
    """A sandbox that a build's function has filled."""

    paths: SandboxPaths
    leases: list[files.Lock]  # They keep ``clean`` and other workers from removing it.
    needs: list[Build]  # All that it used, directly or through one another.
    modes: Modes
    is_shared: bool = False  # The last worker of the run removes it.
    unnoted_users: list[str] = field(default_factory=list)  # Those that a full disk kept out of its list.

    def add_user(self, user: SandboxPaths) -> None:
        """Have the build stay for as long as that sandbox does."""
        try:
            append_to_file(f"{self.paths.companion}/{_USERS}", os.fsencode(user.repo) + b"\0")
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


class UsedBuilds:
    """The builds that one sandbox uses, in the order of their first use."""

    def __init__(self, user: SandboxPaths) -> None:
        self.all: list[Build] = []
        self.copied: str | None = None  # The name of the layout's. Snapshots don't count that one.
        self._user = user

    def use_copy_of(self, build: Build) -> None:
        """Keep the build of the sandbox's layout with it, and use the others that the copy may name."""
        build.add_user(self._user)
        self.copied = build.paths.name
        for needed in build.needs:
            self.use(needed)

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


def register(paths: SandboxPaths, lease: files.Lock, needs: list[Build]) -> Build:
    """Hold a build that this process has made, until the process ends."""
    build = _hold(Build(paths, [lease], needs, program_modes(paths.repo)))
    watcher.watch(watcher.BUILD, paths.parts)
    with contextlib.suppress(OSError), base.hold_caches(paths.base):
        os.mkdir(_bytecode_folder(paths))
    return build


def adopt(paths: SandboxPaths, needs: list[Build], modes: Modes) -> Build:
    """Hold a build that another worker has made. Raise ``FileNotFoundError`` if it has been removed."""
    for build in _finished.get(os.getpid(), ()):
        if build.paths == paths:
            return build
    lease = files.Lock(paths.companion, shared=True)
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
    last_steps(os.getpid())
    _finished.setdefault(os.getpid(), []).append(build)
    return build


@functools.cache
def last_steps(pid: int) -> list[Callable[[], None]]:
    """Return the list of what this process calls as it exits in order, once it holds no more builds.

    The first call sees to it that ``_let_go`` runs at all. In a worker of ``multiprocessing``, ``atexit`` may
    not call it.
    """
    if "multiprocessing.util" in sys.modules and sys.modules["multiprocessing"].parent_process():
        sys.modules["multiprocessing.util"].Finalize(None, _let_go, exitpriority=0)
    return []


@atexit.register
def _let_go() -> None:
    """Release this process's builds, and remove those that nobody needs. If it dies, the watcher does."""
    builds = _finished.pop(os.getpid(), [])
    for build in builds:
        for lease in build.leases:
            lease.release()
    own = [build for build in builds if not build.is_shared]
    remove_unneeded([each.paths for each in own if not any(map(os.path.lexists, each.unnoted_users))])
    for build in own:
        watcher.forget(watcher.BUILD, build.paths.parts)
    while steps := last_steps(os.getpid()):
        steps.pop(0)()


# Removing a build, once all the sandboxes on its list of users are gone.
#
# The list is a file, since the process that removes a build may be another worker, or the watcher.

_USERS = "users"  # In the companion. Each repo's path ends with a NUL.


def _bytecode_folder(build: SandboxPaths) -> str:
    return f"{build.base}/{base.CACHES}/{base.PYTHON_CACHE}/{build.name}"


def remove_unneeded(builds: Iterable[SandboxPaths]) -> None:
    """Remove each of these builds that no process holds, and that no remaining sandbox has used."""
    left = list(builds)
    # One build may be the last user of another, so go round until nothing more can be removed.
    while len(staying := [build for build in left if not _remove_if_unneeded(build)]) < len(left):
        left = staying


def _remove_if_unneeded(build: SandboxPaths) -> bool:
    """Return whether the build was removed."""
    with contextlib.suppress(OSError), files.Lock(build.companion, wait=False) as lease:
        if lease.held is not False and not any(map(os.path.lexists, _users(build))):
            with contextlib.suppress(OSError):
                os.rename(_bytecode_folder(build), f"{build.companion}/bytecode")
            return not remove(build)
    return False


def _users(build: SandboxPaths) -> list[bytes]:
    try:
        return Path(build.companion, _USERS).read_bytes().split(b"\0")[:-1]
    except FileNotFoundError:
        return []


# Undoing a test's chmod of a build's programs, which isolation can't stop.
#
# Only programs and the folders above them are watched. A build may have 100,000 files, too many to look at
# for each test.

# For each path: its mode, device and inode. This is plain data, so that it can pass to another worker.
Modes = dict[str, list[int]]


def program_modes(repo: str) -> Modes:
    """Return the modes of a finished build's executable files, and of the folders that lead to them."""
    programs = dict(_programs(repo))
    links_inside = Counter(status.st_ino for status in programs.values())
    watched = {repo}
    for path, status in programs.items():
        # A mode is shared with every hard link, and one outside the build is someone else's file.
        if links_inside[status.st_ino] == status.st_nlink:
            while path not in watched:
                watched.add(path)
                path = os.path.dirname(path)
    modes = {}
    # In this order a folder is opened again before what is in it is looked at.
    for path in sorted(watched):
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            modes[path] = [status.st_mode, status.st_dev, status.st_ino]
    return modes


def restore(modes: Modes) -> None:
    """Give each path the mode that it was built with, if it is still the same file."""
    for path, (mode, device, inode) in modes.items():
        with contextlib.suppress(OSError):
            found = os.lstat(path)
            # The inode isn't enough: a link that replaces a file may be given it.
            is_same_type = stat.S_IFMT(found.st_mode) == stat.S_IFMT(mode)
            if found.st_mode != mode and is_same_type and (found.st_dev, found.st_ino) == (device, inode):
                os.chmod(path, stat.S_IMODE(mode))


def _programs(repo: str) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the path and the status of each executable file in the repo."""
    for _, entry in () if not files.HAS_EXECUTABLE_BIT or files.is_link(repo) else walk(repo):
        with contextlib.suppress(OSError):
            status = entry.stat(follow_symlinks=False)
            if stat.S_ISREG(status.st_mode) and status.st_mode & stat.S_IXUSR:
                yield entry.path, status
