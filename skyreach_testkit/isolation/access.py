"""Turns a policy into the paths that Landlock is told to allow.

``Access`` follows what one sandbox's commands need. ``ReadablePaths`` turns "all but these" into rules that
can only allow.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator, Sequence

from ..environment import inheritance
from ..environment.caches import go_cache_in
from ..environment.launch import Launch
from ..environment.pins import Folders
from ..files.tree import is_within
from ..storage.paths import SHARED_MEMORY
from ..system import conventions
from . import landlock
from .policy import Enforcement, Isolation

_RUNTIME_FOLDERS = "/run/user"  # Each user has one there, with the sockets of their agents and desktop.
_DEVICE_NAMES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts")
_DEVICES = (*(f"/dev/{name}" for name in _DEVICE_NAMES), SHARED_MEMORY)


class Access:
    """The paths that one sandbox's commands may read and write."""

    def __init__(self, enforcement: Enforcement, folders: Folders) -> None:
        policy = self._policy = enforcement.policy
        self._asked_for = enforcement.writable_places
        self._folders = folders
        paths = folders.paths
        locate = _Locator(folders.project, folders.real_homes)
        sockets = [] if folders.sockets.startswith((folders.tmp, SHARED_MEMORY)) else [folders.sockets]
        self.writable = locate.paths([paths.repo, paths.home, paths.tmp, *sockets, *self._asked_for()])
        self._granted = self.writable + locate.in_each_home(policy.allow_read)
        always = locate.paths([folders.project, paths.companion]) + _resolved_once(inheritance.SYSTEM_FOLDERS)
        self.also_denied = self._personal_places(locate)
        denied = locate.in_each_home(policy.deny_read)
        # Suites make tmp_path their home, and a program can't read a file that it makes beside a denied path.
        if runners_folder := enforcement.runners_folder():
            denied = [path for path in denied if not is_within(path, runners_folder) or os.path.exists(path)]
        self._readable = ReadablePaths(denied + self.also_denied, self._granted + always)
        self._readable.allow_tools(_resolved_once(tuple(inheritance.interpreter_and_managers())))
        self._go_cache = go_cache_in(paths.base)
        self._bytecode: str | None = None
        self._bytecode_allowed: str | None = None
        self._commands_seen: set[tuple[str, ...]] = set()
        self._inodes: list[int] | None = None  # None until there is a ruleset for all that is allowed.

    def _personal_places(self, locate: _Locator) -> list[str]:
        """Return the places that are denied whatever ``deny_read`` says, unless the policy opens them."""
        places = [
            f"{_RUNTIME_FOLDERS}/{conventions.user_id()}",
            *inheritance.credentials(self._folders.real_homes),
        ]
        # Denying a path takes a rule for each of its siblings, so one that doesn't exist is left out.
        existing = locate.paths(filter(os.path.exists, places))
        # In a writable folder, that would also keep a program from reading the files that it makes there.
        opened = [path for path in existing if any(is_within(path, each) for each in self.writable)]
        return [path for path in existing if path not in opened and path not in self._granted]

    def lacks_something_for(self, launch: Launch) -> bool:
        """Tell whether the command needs a tool that isn't readable yet, or a path of the policy is new."""
        self._bytecode = launch.bytecode or self._bytecode
        go_cache = [self._go_cache] if launch.env.get("GOCACHE") == self._go_cache else []
        locate = _Locator(self._folders.project, self._folders.real_homes)
        # The kit's own git may run as the sandbox opens, before the test has made its folders.
        for path in () if launch.is_internal else locate.paths(self._policy.allow_write):
            if not os.path.exists(path):
                raise FileNotFoundError(
                    f"{path} doesn't exist, and the kernel can allow writing only to what does: "
                    "create it before the first command, or correct allow_write"
                )
        asked_for = locate.paths(self._asked_for() + go_cache)
        # Each new path costs new rules, and a shared sandbox may meet another tmp_path in each test.
        moved = [path for path in launch.writable if not any(is_within(path, each) for each in asked_for)]
        for path in asked_for + moved:
            if path not in self.writable:
                self.writable.append(path)
                self._granted.append(path)
                self._readable.allow(path)
        command = (*launch.programs, *launch.search_path, *launch.readable)
        if command not in self._commands_seen:
            self._commands_seen.add(command)
            folders = [folder for folder in launch.search_path if folder.startswith("/")]
            tools = inheritance.installations(folders, launch.programs)
            if self._readable.allow_tools(tools.union(map(os.path.realpath, launch.readable))):
                self._inodes = None
        # A rule is tied to an inode, so it misses a folder that the test has made, or made again, since.
        return self._inodes is None or self._inodes != list(map(_inode, self._granted))

    def is_dated(self) -> bool:
        """Tell whether new rules would allow more that commands can do without.

        That is the bytecode cache, and what is new beside a denied path or its parents.
        """
        return self._bytecode != self._bytecode_allowed or self._readable.has_newcomers()

    def ruleset(self) -> landlock.Ruleset:
        """Return the rules for writing and for reading, with all that commands have needed so far."""
        self._inodes = list(map(_inode, self._granted))
        self._bytecode_allowed = self._bytecode
        bytecode = [os.path.realpath(self._bytecode)] if self._bytecode else []
        self._readable.allow(*bytecode)
        writable = self.writable + bytecode + _resolved_once(_DEVICES)
        readable = self._readable.paths_for_rules()
        return landlock.file_ruleset(writable, readable, refuse_tcp=not self._policy.allow_tcp)


def exposed_by_shared_memory(policy: Isolation, base: str, project: str) -> list[str]:
    """Say which folders every command can write to, although the policy doesn't say so.

    Semaphores and shared memory are new files directly in /dev/shm, and a rule covers all below its folder.
    So no rule can protect a folder there without breaking programs that use those, like multiprocessing.
    """
    [shared_memory] = _resolved_once((SHARED_MEMORY,))
    locate = _Locator(project, [os.path.expanduser("~")])
    asked_for = locate.paths(policy.allow_write)
    return [
        f"commands can write anywhere in {name}, which is under {SHARED_MEMORY}"
        for name, real in zip(
            ("the base", "the project", "your home"), locate.paths([base, project, "~"]), strict=True
        )
        if is_within(real, shared_memory) and not any(is_within(real, path) for path in asked_for)
    ]


class _Locator:
    """Turns a policy's paths into real paths. ``~`` is a home; relative paths start at the project.

    Most of them share their folders, and it looks at each folder once. So make a new one for each use.
    """

    def __init__(self, project: str, homes: Sequence[str]) -> None:
        self._project = project
        self._homes = homes
        self._real = {"/": "/"}

    def paths(self, paths: Iterable[str], home: str | None = None) -> list[str]:
        home = home or self._homes[0]
        expanded = [
            home + path[1:] if path.partition("/")[0] == "~" else os.path.expanduser(path) for path in paths
        ]
        return [self._resolved(os.path.join(self._project, path)) for path in expanded]

    def in_each_home(self, paths: Sequence[str]) -> list[str]:
        """If the suite has moved ``HOME``, ``~`` is both that and the machine's home."""
        return [path for home in self._homes for path in self.paths(paths, home)]

    def _resolved(self, path: str) -> str:
        if path not in self._real:
            folder, _, name = path.rpartition("/")
            joined = f"{self._resolved(folder or '/').rstrip('/')}/{name}"
            is_plain = name not in ("", ".", "..") and not os.path.islink(joined)
            self._real[path] = joined if is_plain else os.path.realpath(joined)
        return self._real[path]


@functools.lru_cache(maxsize=16)
def _resolved_once(paths: tuple[str, ...]) -> list[str]:
    return [os.path.realpath(path) for path in paths]


def _inode(path: str) -> int:
    with contextlib.suppress(OSError):
        return os.stat(path).st_ino
    return 0


def _last_change(path: str) -> int:
    with contextlib.suppress(OSError):
        return os.stat(path).st_mtime_ns
    return 0


# Which paths commands may read, in a form for rules that can only allow.


class ReadablePaths:
    """Everything but the denied paths, with exceptions to those. All paths are real and absolute."""

    def __init__(self, denied: Iterable[str], allowed: Iterable[str]) -> None:
        self._denied = set(denied)
        self._allowed = set(allowed)
        # The folders whose entries got a rule each, with the time of their last change and those entries.
        self._listings: dict[str, tuple[int, dict[str, int]]] = {}

    def allow(self, *paths: str) -> None:
        self._allowed.update(paths)

    def allow_tools(self, paths: Iterable[str]) -> bool:
        """Make these paths of tools readable, and return whether any was hidden until now."""
        # What the policy names outright is not reopened because a tool happens to be installed there.
        hidden = {path for path in paths if path not in self._denied and not self._is_readable(path)}
        self._allowed |= hidden
        return bool(hidden)

    def paths_for_rules(self) -> Iterator[str]:
        """Yield paths that together cover what is readable at this moment and nothing else."""
        self._listings = {}
        # Those that the policy and the tools need come first, since only so many are held open.
        for root in self._allowed - {"/"}:
            # An exception to nothing is covered by the walk from the folder above it.
            if not self._is_readable(root.rpartition("/")[0] or "/"):
                yield from self._readable_parts(root)
        if self._is_readable("/"):
            yield from self._readable_parts("/")

    def has_newcomers(self) -> bool:
        """Tell whether anything has appeared beside a denied path, or a parent of one, since the rules."""
        return any(
            _last_change(folder) != last_change and _entries(folder).items() - entries.items()
            for folder, (last_change, entries) in self._listings.items()
        )

    def _is_readable(self, path: str) -> bool:
        """Tell whether a path may be read. The nearest that the policy names decides; allowing wins ties."""
        while path not in self._allowed:
            if path in self._denied:
                return False
            if path == "/":
                break
            path = path.rpartition("/")[0] or "/"
        return True

    def _readable_parts(self, path: str) -> Iterator[str]:
        """Yield this path or, if something below it is denied, the siblings of that at each level."""
        prefix = path.rstrip("/") + "/"
        towards_denied = _next_names(prefix, self._denied)
        if not towards_denied or not os.path.isdir(path):
            yield path
            return
        _, entries = self._listings[path] = _last_change(path), _entries(path)
        # In a folder that can be entered but not listed, only the names in the policy are known.
        names = towards_denied | _next_names(prefix, self._allowed) | entries.keys()
        for name in names - {""}:
            if name not in towards_denied:
                yield prefix + name
            elif self._is_readable(prefix + name):
                yield from self._readable_parts(prefix + name)


def _next_names(prefix: str, paths: set[str]) -> set[str]:
    """Return the name that follows the prefix, in each path that has it."""
    return {path.removeprefix(prefix).partition("/")[0] for path in paths if path.startswith(prefix)}


def _entries(folder: str) -> dict[str, int]:
    """Return the inode for each name, except for links. A rule is tied to it, so a replaced file is new."""
    with contextlib.suppress(OSError), os.scandir(folder) as items:
        return {item.name: item.inode() for item in items if not item.is_symlink()}
    return {}
