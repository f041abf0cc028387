"""The first commit. Git makes it once for each layout; after that it is written from memory."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import stat
import struct
import subprocess
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..environment import home, layers
from ..environment.inheritance import Inheritance
from ..environment.lookup import find_git
from ..files.nodes import FOLDER, Node, Plan, read_nodes, write_nodes
from ..system import conventions, files
from ..system.features import refuse_fakes
from ..system.writing import write_file
from ..text.display import decode

_MOST_IMAGES = 64
_MOST_BYTES = 32 << 20
# In the repo's own configuration, because git that the test runs by hand reads no other of ours.
_LOCAL_CONFIG = home.COMMON + "[commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n"
_EMPTY_FOLDERS = ("hooks", "info")


@dataclass(frozen=True)
class _Image:
    """A .git folder in memory."""

    files: dict[str, Node]
    index: Index
    size: int


_images: dict[tuple[object, ...], _Image] = {}
_images_lock = threading.Lock()


def seed_repository(repo: str, plan: Plan, project: str, start_folder: str) -> None:
    """Make ``repo``, which holds the layout's files, a git repository with one commit."""
    # What git writes depends on which git it is, and on what the file system can do.
    key = (plan.digest, project, os.environ.get("PATH"), os.stat(repo).st_dev)
    with _images_lock:
        image = _images.pop(key, None)
        if image is not None:
            _images[key] = image
    if image is None:
        _commit_with_git(repo, plan, PrivateGit(project, start_folder))
        _remember(key, _capture(f"{repo}/.git"))
        return
    os.mkdir(f"{repo}/.git")
    write_nodes(f"{repo}/.git", image.files)
    tracked = {entry: f"{repo}/{entry.path}" for entry in image.index.entries}
    write_file(f"{repo}/.git/index", image.index.moved(tracked), 0o644)
    if not conventions.INDEX_HOLDS_LSTAT:
        PrivateGit(project, start_folder).run(repo, *REFRESH)


def _commit_with_git(repo: str, plan: Plan, private: PrivateGit) -> None:
    git = functools.partial(private.run, repo)
    git("init", "--quiet", "--template=", "--initial-branch=main")
    with open(f"{repo}/.git/config", "a", encoding="utf-8", newline="\n") as config:
        config.write(_LOCAL_CONFIG + conventions.REPOSITORY_CONFIG)
    git("add", "--all")
    if not files.HAS_EXECUTABLE_BIT:
        _mark_executables(repo, plan, private)
    git("commit", "--quiet", "--allow-empty", "--message=Initial layout")
    # One pack is far fewer files to write and delete than loose objects.
    git("repack", "-adqn")
    os.unlink(f"{repo}/.git/COMMIT_EDITMSG")
    # Each folder costs a fortieth of the whole test, and git makes these two when it needs them.
    for folder in ("objects/info", "refs/tags"):
        with contextlib.suppress(OSError):
            os.rmdir(f"{repo}/.git/{folder}")
    write_nodes(f"{repo}/.git", dict.fromkeys(_EMPTY_FOLDERS, FOLDER))


def _mark_executables(repo: str, plan: Plan, git: PrivateGit) -> None:
    """Tell git which files are executable, so that the commit has the same hash on every system."""
    wanted = {
        os.fsencode(name)
        for name, node in plan.repo.items()
        if node.kind == "file" and node.mode & stat.S_IXUSR
    }
    if wanted:
        tracked = wanted.intersection(git.run(repo, "ls-files", "-z").split(b"\0"))
        git.run(repo, "update-index", "--chmod=+x", "-z", "--stdin", stdin=b"\0".join([*tracked, b""]))


def _capture(git_folder: str) -> _Image:
    """Read a new ``.git`` into memory."""
    nodes = {name: Node(node.kind, node.data) for name, node in read_nodes(git_folder).items()}
    size = sum(len(node.data) for node in nodes.values())
    index = Index(nodes.pop("index").data)
    return _Image(nodes, index, size)


def _remember(key: tuple[object, ...], image: _Image) -> None:
    """Cache the image, and drop the least recently used ones if there are too many."""
    if image.size <= _MOST_BYTES:
        with _images_lock:
            _images[key] = image
            while len(_images) > _MOST_IMAGES or sum(kept.size for kept in _images.values()) > _MOST_BYTES:
                del _images[next(iter(_images))]


# Runs git for the kit's own work on a new sandbox, without any of the machine's configuration.

_DATE = "@946684800 +0000"
_ENVIRONMENT = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": "/dev/null",
    # The personal ignore and attributes files are found through these.
    "HOME": "/dev/null",
    "XDG_CONFIG_HOME": "/dev/null",
    "GIT_DEFAULT_HASH": "sha1",
    "GIT_DEFAULT_REF_FORMAT": "files",
    "GIT_INDEX_VERSION": "2",
    "GIT_AUTHOR_DATE": _DATE,
    "GIT_COMMITTER_DATE": _DATE,
}
_SETTINGS = (
    *("-c", "core.logAllRefUpdates=false"),
    *("-c", "pack.writeReverseIndex=false"),
    *("-c", "safe.directory=*"),  # On some mounts, new files belong to another user.
)
# Has git note the present state of each file whose content is still the staged one.
REFRESH = ("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")


class PrivateGit:
    """The project's git, ready to run in any folder of a sandbox."""

    def __init__(self, project: str, start_folder: str) -> None:
        refuse_fakes("run", "Popen")
        inherited = Inheritance(os.environ, start_folder).select(os.environ)
        self._env = {**inherited, **layers.PINNED, **_ENVIRONMENT}
        self._program = find_git(project, self._env.get("PATH", os.defpath))

    def run(self, folder: str, *args: str, stdin: bytes = b"", check: bool = True) -> bytes:
        """Return git's stdout. With ``check``, raise ``RuntimeError`` if it fails."""
        done = subprocess.run(
            [self._program, *_SETTINGS, *args], cwd=folder, env=self._env, input=stdin, capture_output=True
        )
        if check and done.returncode:
            raise RuntimeError(f"init_git failed at `git {args[0]}`:\n{decode(done.stderr).strip()}")
        return done.stdout


# Git's index, as far as it takes to move one to a copy of its files.
#
# For each file the index has the inode and the times at which git last saw it. In a copy those are wrong, and
# until a command refreshes them, git diff-index reports every file as changed. The format is described in
# git's gitformat-index.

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
        if conventions.INDEX_HOLDS_LSTAT:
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
