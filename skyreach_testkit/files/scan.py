"""What is in a folder, by content. Timestamps would miss an edit made within one clock tick."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .globs import matching

# Content is remembered so that a failure can show a diff, up to these sizes.
_LARGEST_REMEMBERED = 1 << 18
_MOST_REMEMBERED = 32 << 20
_CHUNK = 1 << 20


class Scan(NamedTuple):
    """Each file's fingerprint, and the content of the small ones."""

    fingerprints: dict[str, str]
    contents: dict[str, bytes]


def fingerprint(data: bytes, *, is_link: bool, mode: int) -> str:
    """Stored in records, so the form is fixed: the kind, a colon, and a SHA-256."""
    return f"{'link' if is_link else _kind(mode)}:{hashlib.sha256(data).hexdigest()}"


def _kind(mode: int) -> str:
    return "executable" if mode & 0o100 else "file"


def scan(root: str, prefix: str = "", git_globs: Sequence[str] = ()) -> Scan:
    """Files and symlinks below ``root``. Of any ``.git``, only what the globs name. Links aren't followed."""
    found = Scan({}, {})
    remembered = 0
    folders = [(root, prefix)]
    while folders:
        folder, prefix = folders.pop()
        try:
            with os.scandir(folder) as listing:
                items = [item for item in listing if git_globs or item.name != ".git"]
        except OSError as error:
            if not isinstance(error, FileNotFoundError):
                found.fingerprints[prefix] = "unreadable:"
            continue
        for item in items:
            name = prefix + item.name
            if item.is_dir(follow_symlinks=False):
                folders.append((item.path, name + "/"))
                continue
            if git_globs and "/.git/" in f"/{name}/" and not any(matching(g, [name]) for g in git_globs):
                continue
            try:
                found.fingerprints[name], content = _examine(item)
            except FileNotFoundError:
                continue
            if content is not None and remembered < _MOST_REMEMBERED:
                found.contents[name] = content
                remembered += len(content)
    return found


def _examine(item: os.DirEntry[str]) -> tuple[str, bytes | None]:
    try:
        if item.is_symlink():
            target = os.fsencode(os.readlink(item.path))
            return fingerprint(target, is_link=True, mode=0), target
        if not item.is_file():
            return "special:", None  # Opening a FIFO would block.
        fd = os.open(item.path, os.O_RDONLY | os.O_NONBLOCK)
    except PermissionError:
        try:
            status = item.stat(follow_symlinks=False)
        except PermissionError:
            return "unreadable:", None
        return f"unreadable:{status.st_size} {status.st_mtime_ns}", None
    try:
        status = os.fstat(fd)
        data = os.read(fd, min(status.st_size + 1, _CHUNK))
        digest, is_whole = hashlib.sha256(data), len(data) == status.st_size
        while not is_whole and (more := os.read(fd, _CHUNK)):
            digest.update(more)
    finally:
        os.close(fd)
    content = data if is_whole and len(data) <= _LARGEST_REMEMBERED else None
    return f"{_kind(status.st_mode)}:{digest.hexdigest()}", content


def differences(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, list[str]]:
    return {
        "created": sorted(after.keys() - before.keys()),
        "modified": sorted(name for name, value in after.items() if before.get(name, value) != value),
        "deleted": sorted(before.keys() - after.keys()),
    }
