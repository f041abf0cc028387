"""Which paths commands may read, in a form for rules that can only allow."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class _Entry(NamedTuple):
    """An item in a folder. A rule is tied to an inode, so a file that was replaced is a new entry."""

    name: str
    inode: int


class _Listing(NamedTuple):
    """A folder as it was when rules were made for its entries."""

    last_change: int
    entries: set[_Entry]


class ReadablePaths:
    """Everything but the denied paths, with exceptions to those. All paths are real and absolute."""

    def __init__(self, denied: Iterable[str], allowed: Iterable[str]) -> None:
        self._denied = set(denied)
        self._allowed = set(allowed)
        self._listings: dict[str, _Listing] = {}

    def allow(self, path: str) -> None:
        self._allowed.add(path)

    def allow_tools(self, paths: Iterable[str]) -> bool:
        """Make these paths of tools readable, and return whether any was hidden until now."""
        # What the policy names outright is not reopened because a tool happens to be installed there.
        hidden = {path for path in paths if path not in self._denied and not self._is_readable(path)}
        self._allowed |= hidden
        return bool(hidden)

    def paths_for_rules(self) -> Iterator[str]:
        """Yield paths that together cover what is readable at this moment, and nothing else."""
        self._listings = {}
        # Those that the policy and the tools need come first, since only so many are held open.
        for root in self._allowed - {"/"}:
            # An exception to nothing is covered by the walk from the folder above it.
            if not self._is_readable(os.path.dirname(root)):
                yield from self._readable_parts(root)
        if self._is_readable("/"):
            yield from self._readable_parts("/")

    def newcomers(self) -> list[str]:
        """Return what has appeared beside a denied path, or a parent of one, since the rules were made."""
        paths = []
        for folder, listing in self._listings.items():
            if _last_change(folder) != listing.last_change:
                paths += [os.path.join(folder, entry.name) for entry in _entries(folder) - listing.entries]
        return paths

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
        listing = _Listing(_last_change(path), _entries(path))
        self._listings[path] = listing
        # In a folder that can be entered but not listed, only the names in the policy are known.
        names = towards_denied | _next_names(prefix, self._allowed)
        names.update(entry.name for entry in listing.entries)
        for name in names - {""}:
            if name not in towards_denied:
                yield prefix + name
            elif self._is_readable(prefix + name):
                yield from self._readable_parts(prefix + name)


def _next_names(prefix: str, paths: set[str]) -> set[str]:
    """Return the name that follows the prefix, in each path that has it."""
    return {path.removeprefix(prefix).partition("/")[0] for path in paths if path.startswith(prefix)}


def _entries(folder: str) -> set[_Entry]:
    with contextlib.suppress(OSError), os.scandir(folder) as items:
        return {_Entry(item.name, item.inode()) for item in items}
    return set()


def _last_change(folder: str) -> int:
    try:
        return os.stat(folder).st_mtime_ns
    except OSError:
        return 0
