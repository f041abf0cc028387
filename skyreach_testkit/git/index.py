"""Git's index, as far as it takes to move one to a copy of its files.

For each file the index has the inode and the times at which git last saw it. In a copy those are wrong, and
until a command refreshes them, ``git diff-index`` reports every file as changed. The format is described in
git's ``gitformat-index``.
"""

import hashlib
import os
import struct
from collections.abc import Mapping
from typing import NamedTuple

from ..system import git as system_git

_HEADER = struct.Struct(">4sII")  # The signature, the version and the number of entries.
_STATUS = struct.Struct(">10I")  # The start of an entry.
_EXTENSION = struct.Struct(">4sI")  # A name and a size.
_HAS_MORE_FLAGS = 0x4000
# Two caches that are about the folder where the index was made, and two tables of offsets that cover them.
_LEFT_OUT = (b"UNTR", b"FSMN", b"EOIE", b"IEOT")


class FileStatus(NamedTuple):
    """What git notes of a file. Each number is cut to 32 bits."""

    changed: int
    changed_ns: int
    modified: int
    modified_ns: int
    device: int
    inode: int
    mode: int
    user: int
    group: int
    size: int


_BLANK = FileStatus(*[0] * len(FileStatus._fields))


class Entry(NamedTuple):
    """One tracked file."""

    offset: int
    path: str  # From the top of the work tree.
    status: FileStatus
    blob: bytes  # The hash of its content.

    def was_made_from(self, found: os.stat_result) -> bool:
        """Tell whether git last saw the file in exactly this state."""
        return _status_of(found, self.status.mode)._replace(device=self.status.device) == self.status


class Index:
    """An index of version 2, 3 or 4. The constructor raises ``ValueError`` for anything else."""

    def __init__(self, data: bytes) -> None:
        for algorithm in ("sha1", "sha256"):
            self._algorithm = algorithm
            self._hash_size = len(self._hash(b""))
            body = data[: -self._hash_size]
            self.checksum = data[-self._hash_size :]
            # With index.skipHash the checksum is all zeros, and only reading tells which hash is in use.
            if self.checksum in (self._hash(body), bytes(self._hash_size)):
                try:
                    self.entries, end = self._read_entries(body)
                    self._body = body[:end] + _portable_extensions(body, end)
                    return
                except (struct.error, IndexError, ValueError):
                    continue
        raise ValueError("this is not an index of git's")

    def has_content(self, entry: Entry, data: bytes) -> bool:
        return entry.blob == self._hash(b"blob %d\0" % len(data) + data)

    def moved(self, files: Mapping[Entry, str], checksums: Mapping[bytes, bytes] | None = None) -> bytes:
        """Return the index, with each of these entries describing the file that is at its path now.

        A split index names its shared part by that part's checksum. ``checksums`` has the new for the old.

        Where only git knows what to note of a file, every entry is left blank, as after ``git read-tree``.
        The caller then has git refresh the index.
        """
        body = bytearray(self._body)
        if system_git.INDEX_HOLDS_LSTAT:
            for entry, path in files.items():
                _STATUS.pack_into(body, entry.offset, *_status_of(os.lstat(path), entry.status.mode))
        else:
            for entry in self.entries:
                _STATUS.pack_into(body, entry.offset, *_BLANK._replace(mode=entry.status.mode))
        for old, new in (checksums or {}).items():
            body = body.replace(old, new)
        return bytes(body) + self._hash(bytes(body))

    def _hash(self, data: bytes) -> bytes:
        return hashlib.new(self._algorithm, data, usedforsecurity=False).digest()

    def _read_entries(self, body: bytes) -> tuple[list[Entry], int]:
        """Return the entries, and the offset at which they end."""
        signature, version, count = _HEADER.unpack_from(body)
        if signature != b"DIRC" or version not in (2, 3, 4):
            raise ValueError("an unknown format")
        entries = []
        offset = _HEADER.size
        path = b""
        for _ in range(count):
            flags_at = offset + _STATUS.size + self._hash_size
            (flags,) = struct.unpack_from(">H", body, flags_at)
            start = flags_at + (4 if flags & _HAS_MORE_FLAGS else 2)
            # In version 4, a path is the one before it with some bytes taken off and others added.
            dropped, start = _read_number(body, start) if version == 4 else (len(path), start)
            end = body.index(b"\0", start)
            path = path[: len(path) - dropped] + body[start:end]
            status = FileStatus(*_STATUS.unpack_from(body, offset))
            entries.append(Entry(offset, os.fsdecode(path), status, body[offset + _STATUS.size : flags_at]))
            # In the other versions, an entry is padded with 1 to 8 zeros.
            offset = end + 1 if version == 4 else offset + (end - offset) // 8 * 8 + 8
        return entries, offset


def _status_of(found: os.stat_result, mode: int) -> FileStatus:
    """Return a file's status for an entry. The mode is part of what is staged, so it isn't the file's."""
    times = (*divmod(found.st_ctime_ns, 10**9), *divmod(found.st_mtime_ns, 10**9))
    numbers = (*times, found.st_dev, found.st_ino, mode, found.st_uid, found.st_gid, found.st_size)
    return FileStatus(*[number & 0xFFFFFFFF for number in numbers])


def _read_number(body: bytes, offset: int) -> tuple[int, int]:
    """Read a number that has seven bits in each byte. Return it, and the offset after it."""
    number = body[offset] & 0x7F
    while body[offset] & 0x80:
        offset += 1
        number = (number + 1) << 7 | body[offset] & 0x7F
    return number, offset + 1


def _portable_extensions(body: bytes, offset: int) -> bytes:
    """Return the extensions that start at this offset, without those that a copy can't use."""
    kept = []
    while offset != len(body):
        name, size = _EXTENSION.unpack_from(body, offset)
        end = offset + _EXTENSION.size + size
        if name not in _LEFT_OUT:
            kept.append(body[offset:end])
        offset = end
    return b"".join(kept)
