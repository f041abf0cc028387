"""What is in a folder, by content. Timestamps would miss an edit made within one clock tick.

The sections: making a ``Scan``, comparing two, and the globs that select from one.
"""

from __future__ import annotations

import contextlib
import errno
import functools
import hashlib
import os
import re
import stat
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ..system import files, slashed
from ..text.arguments import MOST_COMPARED, is_glob, readable_limit
from ..text.display import one_line, shortened
from .tree import walk

# Content is remembered so that a failure can show a diff, up to these sizes.
LARGEST_DIFFED = 256 * 1024
_MOST_REMEMBERED = 32 * 1024 * 1024
_CHUNK = 1024 * 1024


@dataclass(eq=False, repr=False)
class Scan:
    """What was found below a folder, by name. A folder's name ends in a slash."""

    fingerprints: dict[str, str] = field(default_factory=dict)  # Of files and links.
    contents: dict[str, bytes] = field(default_factory=dict)  # Of the small ones.
    unchecked: dict[str, str] = field(default_factory=dict)  # Why a path could not be compared.
    modes: dict[str, int] = field(default_factory=dict)  # Of files and folders, the root too, but not links.
    times: dict[str, tuple[int, ...]] = field(default_factory=dict)  # What a write or a touch would change.
    skipped: set[str] = field(default_factory=set)  # What is there, but wasn't read or entered.

    def add(self, other: Scan, rename: Callable[[str], str] = str) -> None:
        """Take in what another scan found, with each name passed through ``rename``."""
        for part in ("fingerprints", "contents", "unchecked", "modes", "times"):
            getattr(self, part).update({rename(name): each for name, each in getattr(other, part).items()})
        self.skipped.update(map(rename, other.skipped))

    def why_unchecked(self) -> list[str]:
        return [
            f"{shortened(one_line(name), 200)} (not compared: {why})" for name, why in self.unchecked.items()
        ]


def fingerprint(data: bytes, *, is_link: bool, mode: int) -> str:
    """Return the file's kind, a colon, and its SHA-256. Records store this, so the form is fixed."""
    kind = "link" if is_link else _kind(mode)
    return f"{kind}:{hashlib.sha256(data).hexdigest()}"


def _kind(mode: int) -> str:
    return "executable" if mode & stat.S_IXUSR and files.HAS_EXECUTABLE_BIT else "file"


def scan(
    root: str,
    prefix: str = "",
    git_globs: Sequence[str] = (),
    ignore: Sequence[str] = (),
    skip: Callable[[str], bool] = lambda name: False,
) -> Scan:
    """Fingerprint the files and symlinks below ``root``, in one walk and without following links.

    Of any ``.git``, only what ``git_globs`` name is read. What ``ignore`` names is left out if it is large,
    or can't be compared. A name for which ``skip`` is true is never read or entered.
    """
    scanner = _Scanner(git_globs, ignore, skip)
    scanner.read_small_files(root, prefix)
    # Large files come last, so that a refusal needn't wait for any of them.
    scanner.read_large_files()
    return scanner.found


class _Scanner:
    """Fills one ``Scan``."""

    def __init__(self, git_globs: Sequence[str], ignore: Sequence[str], skip: Callable[[str], bool]) -> None:
        self.found = Scan()
        self._skip = skip
        self._git_globs = git_globs
        self._ignore = ignore
        self._bytes_remembered = 0
        self._large: list[tuple[int, str, os.DirEntry[str]]] = []  # Each has its size and its name.

    def read_small_files(self, root: str, prefix: str) -> None:
        """Fingerprint the small files, and list the large ones for later."""
        if self._skip(prefix):
            return
        with contextlib.suppress(OSError):  # The walk meets the same error, and notes it.
            self._note_status(prefix, os.lstat(root))
        for name, item in walk(root, prefix, skip=self._is_unwanted, on_error=self._note_error):
            try:
                status = os.lstat(item.path)
            except OSError as error:
                self._note_error(name, error)
                continue
            self._note_status(name, status)
            if name.endswith("/"):
                continue
            if status.st_size <= _CHUNK:
                self._note_file(name, item)
            elif not _is_named(name, self._ignore):
                self._large.append((status.st_size, name, item))

    def read_large_files(self) -> None:
        is_too_much = sum(size for size, _, _ in self._large) > MOST_COMPARED
        for size, name, item in sorted(self._large, key=lambda file: file[0], reverse=True):
            if is_too_much:
                self.found.unchecked[name] = (
                    f"{size:,} bytes; the limit is {readable_limit(MOST_COMPARED)} in all"
                )
            else:
                self._note_file(name, item)

    def _is_unwanted(self, name: str, item: os.DirEntry[str]) -> bool:
        """Tell whether this is to be skipped, or belongs to a ``.git`` and no glob asks for it."""
        if self._skip(name):
            self.found.skipped.add(name)
            return True
        if not self._git_globs:
            return item.name == ".git"
        return not name.endswith("/") and ".git" in name.split("/") and not _is_named(name, self._git_globs)

    def _note_status(self, name: str, status: os.stat_result) -> None:
        if not stat.S_ISLNK(status.st_mode):
            self.found.modes[name] = files.permissions(status)
        if not stat.S_ISDIR(status.st_mode):
            # A program can put the first time back, as `cp -p` does, but not the second.
            self.found.times[name] = (status.st_mtime_ns, status.st_ctime_ns)

    def _note_file(self, name: str, item: os.DirEntry[str]) -> None:
        try:
            self.found.fingerprints[name], content = _examine(item)
        except OSError as error:
            self._note_error(name, error)
        else:
            if content is not None and self._bytes_remembered < _MOST_REMEMBERED:
                self.found.contents[name] = content
                self._bytes_remembered += len(content)

    def _note_error(self, name: str, error: OSError) -> None:
        """Note a path that couldn't be read, unless it has vanished or is ignored."""
        if isinstance(error, PermissionError):
            self.found.fingerprints[name] = "unreadable:"
        elif isinstance(error, FileNotFoundError) or _is_named(name, self._ignore):
            return
        elif error.errno == errno.ENAMETOOLONG:
            self.found.unchecked[name] = "its path is too long for the system"
        else:
            self.found.unchecked[name] = str(error.strerror)


def _is_named(name: str, globs: Sequence[str]) -> bool:
    return any(is_match(glob, name) for glob in globs)


def _examine(item: os.DirEntry[str]) -> tuple[str, bytes | None]:
    """Return a file's fingerprint, and its content if that is small enough for a diff."""
    try:
        if files.is_link_entry(item):
            target = os.fsencode(slashed.of(os.readlink(item.path)))
            return fingerprint(target, is_link=True, mode=0), target
        if not item.is_file():
            return "special:", None  # Opening a FIFO would block.
        fd = os.open(item.path, os.O_RDONLY | files.NO_WAITING | files.BINARY)
    except PermissionError:
        return _unreadable(item), None
    try:
        status = os.lstat(item.path)
        data = os.read(fd, min(status.st_size + 1, _CHUNK))
        digest = hashlib.sha256(data)
        is_whole = len(data) == status.st_size
        while not is_whole and (more := os.read(fd, _CHUNK)):
            digest.update(more)
    except PermissionError:  # On Windows, a program can lock a part of a file against readers.
        return _unreadable(item), None
    finally:
        os.close(fd)
    content = data if is_whole and len(data) <= LARGEST_DIFFED else None
    return f"{_kind(status.st_mode)}:{digest.hexdigest()}", content


def _unreadable(item: os.DirEntry[str]) -> str:
    """Return the fingerprint of a file whose content can't be read."""
    status = os.lstat(item.path)
    return f"unreadable:{status.st_size} {status.st_mtime_ns}"


# Comparing two scans.


def differences(
    before: Mapping[str, str],
    after: Mapping[str, str],
    modes_before: Mapping[str, int] | None = None,
    modes_after: Mapping[str, int] | None = None,
) -> dict[str, list[str]]:
    """Compare two sets of fingerprints, and return the names that were created, modified and deleted.

    A file is also modified if both sets of modes have it, and they differ.
    """
    old_modes, new_modes = modes_before or {}, modes_after or {}
    other_mode = {name for name, mode in old_modes.items() if new_modes.get(name, mode) != mode}
    in_both = before.keys() & after.keys()
    return {
        "created": sorted(after.keys() - before.keys()),
        "modified": sorted(name for name in in_both if before[name] != after[name] or name in other_mode),
        "deleted": sorted(before.keys() - after.keys()),
    }


# Globs for the names of a scan, in which * stays within a folder and ** crosses folders.

_TOKEN = r"(?s)(?:^|(?<=/))\*\*/|\*\*+|\[[^]/]+\]|."
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}


def is_match(glob: str, name: str) -> bool:
    """Tell whether a name matches a glob. It also matches itself, so ``pages/[id].tsx`` needs no escaping."""
    return name == glob or bool(_pattern(glob).fullmatch(name))


def matching(glob: str, names: set[str]) -> set[str]:
    """Return the names that match a glob."""
    itself = {glob} & names
    return itself | set(filter(_pattern(glob).fullmatch, names)) if is_glob(glob) else itself


@functools.lru_cache(maxsize=1024)
def _pattern(glob: str) -> re.Pattern[str]:
    try:
        return re.compile("".join(map(_token_as_regex, re.findall(_TOKEN, glob))), re.DOTALL)
    except re.error:  # Such as [my-app], whose range runs backwards.
        return re.compile(re.escape(glob))


def _token_as_regex(token: str) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if token.startswith("**"):
        return ".*"
    if not (token.startswith("[") and token.endswith("]")):
        return re.escape(token)
    inside = token[1:-1]
    members = re.escape(inside.removeprefix("!")).replace("\\-", "-")
    return f"[^/{members}]" if inside.startswith("!") else f"[{members}]"
