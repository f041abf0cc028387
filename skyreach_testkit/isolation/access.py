"""Turns a policy into the paths that Landlock is told to allow."""

import contextlib
import functools
import os
from collections.abc import Iterator

from ..launch import toolchains
from ..launch.context import Context, Launch
from . import landlock
from .policy import Isolation

_DEVICES = tuple(
    f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")
)


class Access:
    """The paths that one sandbox's commands may read and write."""

    def __init__(self, policy: Isolation, context: Context) -> None:
        def located(paths: tuple[str, ...]) -> list[str]:
            return [os.path.realpath(os.path.join(context.project, os.path.expanduser(p))) for p in paths]

        self._policy = policy
        self._also_writable = located(policy.allow_write)
        self.writable = [*located((context.repo, context.home, context.tmp)), *self._also_writable]
        self._granted = [*self.writable, *located(policy.allow_read)]
        self._denied = set(located(policy.deny_read))
        self._allowed = {*self._granted, *located((context.project, context.private))}
        self._allowed.update(_resolved_once(toolchains.SYSTEM_FOLDERS))
        self._allow_tools(set(map(os.path.realpath, toolchains.interpreter_and_managers())))
        self._bytecode: str | None = None
        self._bytecode_allowed: str | None = None
        self._commands_seen: set[tuple[str, ...]] = set()
        self._listed: dict[str, tuple[int, set[tuple[str, int]]]] = {}
        self._inodes: list[int] | None = None  # None until there is a ruleset for all that is allowed.

    def lacks_something_for(self, launch: Launch) -> bool:
        """True when the command needs a tool that isn't readable yet, or a path of the policy is new."""
        self._bytecode = launch.bytecode or self._bytecode
        command = (*launch.programs, *launch.search_path, *launch.readable)
        if command not in self._commands_seen:
            self._commands_seen.add(command)
            folders = [folder for folder in launch.search_path if os.path.isabs(folder)]
            tools = toolchains.installations(folders, launch.programs)
            if self._allow_tools(tools.union(map(os.path.realpath, launch.readable))):
                self._inodes = None
        # A rule is tied to an inode, so it misses a folder that the test has made, or made again, since.
        return self._inodes != list(map(_inode, self._granted))

    def newcomers(self) -> list[str]:
        """What commands can do without: the cache, and what is new beside a denied path or its parents."""
        return [*filter(None, {self._bytecode} - {self._bytecode_allowed})] + [
            os.path.join(folder, name)
            for folder, (changed, known) in self._listed.items()
            if _last_change(folder) != changed
            for name, _ in _listing(folder) - known
        ]

    def ruleset(self) -> landlock.Ruleset:
        self._inodes, inodes = None, list(map(_inode, self._granted))
        for path in self._also_writable:
            if not os.path.exists(path):
                raise FileNotFoundError(
                    f"{path} doesn't exist, and the kernel can allow writing only to what does: "
                    "create it before the first command, or correct allow_write"
                )
        ruleset = landlock.Ruleset(landlock.usable_abi(), refuse_tcp=not self._policy.allow_tcp)
        try:
            for path in (*self.writable, *_resolved_once(_DEVICES)):
                ruleset.allow(path, landlock.WRITE)
            if self._bytecode:
                ruleset.allow(self._bytecode, landlock.READ | landlock.WRITE)
            self._listed, self._bytecode_allowed = {}, self._bytecode
            # Those that the policy and the tools need come first, since only so many are held open.
            for root in (*self._allowed - {"/"}, "/"):
                # An exception to nothing is covered by the walk from the folder above it.
                if self._is_readable(root) and (root == "/" or not self._is_readable(os.path.dirname(root))):
                    for path in self._readable_parts(root):
                        ruleset.allow(path, landlock.READ)
        except BaseException:
            ruleset.close()
            raise
        self._inodes = inodes
        return ruleset

    def _allow_tools(self, real_paths: set[str]) -> bool:
        # What the policy names outright is not reopened because a tool happens to be installed there.
        hidden = {path for path in real_paths - self._denied if not self._is_readable(path)}
        self._allowed |= hidden
        return bool(hidden)

    def _is_readable(self, path: str) -> bool:
        """The nearest path that the policy names decides, and an exception wins a tie."""
        while path not in self._allowed:
            if path in self._denied:
                return False
            if path == "/":
                break
            path = path.rpartition("/")[0] or "/"
        return True

    def _readable_parts(self, path: str) -> Iterator[str]:
        """Rules can only allow, so a denied path is left out by allowing its siblings at each level."""
        prefix = path.rstrip("/") + "/"
        towards_denied = {
            denied[len(prefix) :].partition("/")[0] for denied in self._denied if denied.startswith(prefix)
        }
        if not towards_denied or not os.path.isdir(path):
            yield path
            return
        self._listed[path] = (_last_change(path), _listing(path))
        # In a folder that can be entered but not listed, only the names in the policy are known.
        names = {
            other[len(prefix) :].partition("/")[0] for other in self._allowed if other.startswith(prefix)
        }
        names.update(name for name, _ in self._listed[path][1])
        for name in (names | towards_denied) - {""}:
            if self._is_readable(prefix + name):
                yield from self._readable_parts(prefix + name)


@functools.cache
def _resolved_once(paths: tuple[str, ...]) -> list[str]:
    return [os.path.realpath(path) for path in paths]


def _listing(folder: str) -> set[tuple[str, int]]:
    with contextlib.suppress(OSError), os.scandir(folder) as items:
        return {(item.name, item.inode()) for item in items}
    return set()


def _inode(path: str) -> int:
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0


def _last_change(folder: str) -> int:
    try:
        return os.stat(folder).st_mtime_ns
    except OSError:
        return 0
