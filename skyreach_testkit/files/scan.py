"""What is in a folder, by content. Timestamps would miss an edit made within one clock tick."""

import errno
import hashlib
import math
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..text.display import one_line, shortened
from ..text.limits import MOST_COMPARED, readable_limit
from .globs import matching

# Content is remembered so that a failure can show a diff, up to these sizes.
LARGEST_DIFFED = 1 << 18
_MOST_REMEMBERED = 32 << 20
_CHUNK = 1 << 20


class Scan(NamedTuple):
    """Each file's fingerprint, the content of the small ones, and why any path could not be compared."""

    fingerprints: dict[str, str]
    contents: dict[str, bytes]
    unchecked: dict[str, str]

    def why_unchecked(self) -> list[str]:
        return [f"{shortened(one_line(n), 200)} (not compared: {why})" for n, why in self.unchecked.items()]


def fingerprint(data: bytes, *, is_link: bool, mode: int) -> str:
    """Stored in records, so the form is fixed: the kind, a colon, and a SHA-256."""
    return f"{'link' if is_link else _kind(mode)}:{hashlib.sha256(data).hexdigest()}"


def _kind(mode: int) -> str:
    return "executable" if mode & 0o100 else "file"


def scan(root: str, prefix: str = "", git_globs: Sequence[str] = (), ignore: Sequence[str] = ()) -> Scan:
    """Files and symlinks below ``root``. Of any ``.git``, only what the globs name. Links aren't followed.

    What ``ignore`` names is left out if it is large, or can't be compared.
    """
    found, remembered = Scan({}, {}, {}), 0
    folders, large = [(root, prefix)], []

    def note_error(name: str, error: OSError) -> None:
        if isinstance(error, PermissionError):
            found.fingerprints[name] = "unreadable:"
        elif not isinstance(error, FileNotFoundError) and not _is_named(name, ignore):
            too_long = error.errno == errno.ENAMETOOLONG
            found.unchecked[name] = "its path is too long for the system" if too_long else str(error.strerror)

    while folders:
        folder, prefix = folders.pop()
        try:
            with os.scandir(folder) as listing:
                items = [item for item in listing if git_globs or item.name != ".git"]
        except OSError as error:
            note_error(prefix, error)
            continue
        for item in items:
            name = prefix + item.name
            if item.is_dir(follow_symlinks=False):
                folders.append((item.path, name + "/"))
            elif not git_globs or "/.git/" not in f"/{name}/" or _is_named(name, git_globs):
                try:
                    found.fingerprints[name], content = _examine(item, _CHUNK)
                except _TooLarge as error:
                    large += [] if _is_named(name, ignore) else [(error.args[0], name, item)]
                except OSError as error:
                    note_error(name, error)
                else:
                    if content is not None and remembered < _MOST_REMEMBERED:
                        found.contents[name] = content
                        remembered += len(content)

    # Large files come last, so that a refusal needn't wait for any of them.
    is_too_much = sum(size for size, _, _ in large) > MOST_COMPARED
    for size, name, item in sorted(large, key=lambda each: -each[0]):
        if is_too_much:
            found.unchecked[name] = f"{size:,} bytes; the limit is {readable_limit(MOST_COMPARED)} in all"
        else:
            try:
                found.fingerprints[name], _ = _examine(item, math.inf)
            except OSError as error:
                note_error(name, error)
    return found


class _TooLarge(Exception):
    """A file is larger than the caller wants to read now. The argument is its size."""


def _is_named(name: str, globs: Sequence[str]) -> bool:
    return any(matching(glob, [name]) for glob in globs)


def _examine(item: os.DirEntry[str], largest: float) -> tuple[str, bytes | None]:
    try:
        if item.is_symlink():
            target = os.fsencode(os.readlink(item.path))
            return fingerprint(target, is_link=True, mode=0), target
        if not item.is_file():
            return "special:", None  # Opening a FIFO would block.
        fd = os.open(item.path, os.O_RDONLY | os.O_NONBLOCK)
    except PermissionError:
        status = item.stat(follow_symlinks=False)
        return f"unreadable:{status.st_size} {status.st_mtime_ns}", None
    try:
        status = os.fstat(fd)
        if status.st_size > largest:
            raise _TooLarge(status.st_size)
        data = os.read(fd, min(status.st_size + 1, _CHUNK))
        digest, is_whole = hashlib.sha256(data), len(data) == status.st_size
        while not is_whole and (more := os.read(fd, _CHUNK)):
            digest.update(more)
    finally:
        os.close(fd)
    content = data if is_whole and len(data) <= LARGEST_DIFFED else None
    return f"{_kind(status.st_mode)}:{digest.hexdigest()}", content


def differences(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, list[str]]:
    return {
        "created": sorted(after.keys() - before.keys()),
        "modified": sorted(name for name, value in after.items() if before.get(name, value) != value),
        "deleted": sorted(before.keys() - after.keys()),
    }
