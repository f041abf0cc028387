"""A repository's first commit. Git makes it once for each layout; after that it is written from memory.

The git that does so is a ``PrivateGit``, which reads none of the machine's configuration.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import stat
import struct
import subprocess
import threading

from ..environment import pins
from ..environment.inheritance import Inheritance
from ..environment.lookup import find_git
from ..files.nodes import FOLDER, Node, Plan, read_nodes, write_nodes
from ..system import conventions, files
from ..system.features import refuse_fakes
from ..text.display import decode

_MOST_IMAGES = 64
_MOST_BYTES = 32 << 20
# In the repo's own configuration, because git that the test runs by hand reads no other of ours.
_LOCAL_CONFIG = pins.COMMON_GIT_CONFIG + "[commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n"

_HEADER = struct.Struct(">8xI")  # Of an index. It ends with the number of entries.
_STATUS = struct.Struct(">10I")  # The start of an entry. A hash, two bytes of flags and the path follow.
_HASH_SIZE = 20
_PATH_AT = _STATUS.size + _HASH_SIZE + 2

_images: dict[tuple[object, ...], dict[str, Node]] = {}  # Each is a .git folder. The last used comes last.
_images_lock = threading.Lock()


def seed_repository(repo: str, plan: Plan, project: str, start_folder: str) -> None:
    """Make ``repo``, which holds the layout's files, a git repository with one commit."""
    # What git writes depends on which git it is, and on what the file system can do.
    key = (plan.digest, project, os.environ.get("PATH"), os.stat(repo).st_dev)
    with _images_lock:
        if image := _images.pop(key, None):
            _images[key] = image
    if image is None:
        _commit_with_git(repo, plan, PrivateGit(project, start_folder))
        found = read_nodes(f"{repo}/.git")
        _remember(key, {name: Node(node.kind, node.data) for name, node in found.items()})
        return
    os.mkdir(f"{repo}/.git")
    if conventions.INDEX_HOLDS_LSTAT:
        write_nodes(f"{repo}/.git", image | {"index": Node("file", _index_for(repo, image["index"].data))})
    else:
        write_nodes(f"{repo}/.git", image)
        PrivateGit(project, start_folder).run(repo, *REFRESH)


def _index_for(repo: str, index: bytes) -> bytes:
    """Return the index with the inode and the times that each of its files has in this repo.

    Otherwise ``git diff-index`` would report every file as changed. Git's ``gitformat-index`` describes the
    format. ``PrivateGit`` always writes version 2, with SHA-1.
    """
    body = bytearray(index[:-_HASH_SIZE])
    offset = _HEADER.size
    for _ in range(*_HEADER.unpack_from(body)):
        end = body.index(0, offset + _PATH_AT)
        found = os.lstat(f"{repo}/{os.fsdecode(index[offset + _PATH_AT : end])}")
        times = (*divmod(found.st_ctime_ns, 10**9), *divmod(found.st_mtime_ns, 10**9))
        *_, staged_mode, _, _, _ = _STATUS.unpack_from(body, offset)
        numbers = (*times, found.st_dev, found.st_ino, staged_mode, found.st_uid, found.st_gid, found.st_size)
        _STATUS.pack_into(body, offset, *[number & 0xFFFFFFFF for number in numbers])
        offset += (end - offset) // 8 * 8 + 8  # An entry is padded with 1 to 8 zeros.
    return bytes(body) + hashlib.sha1(body, usedforsecurity=False).digest()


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
    write_nodes(f"{repo}/.git", dict.fromkeys(("hooks", "info"), FOLDER))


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


def _remember(key: tuple[object, ...], image: dict[str, Node]) -> None:
    """Cache the image, and drop the least recently used ones if there are too many."""
    if _size(image) <= _MOST_BYTES:
        with _images_lock:
            _images[key] = image
            while len(_images) > _MOST_IMAGES or sum(map(_size, _images.values())) > _MOST_BYTES:
                del _images[next(iter(_images))]


def _size(image: dict[str, Node]) -> int:
    return sum(len(node.data) for node in image.values())


# Git for the kit's own work, without any of the machine's configuration.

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
        self._env = {**inherited, **pins.PINNED, **_ENVIRONMENT}
        self._program = find_git(project, self._env.get("PATH", os.defpath))

    def run(self, folder: str, *args: str, stdin: bytes = b"", check: bool = True) -> bytes:
        """Return git's stdout. With ``check``, raise ``RuntimeError`` if it fails."""
        done = subprocess.run(
            [self._program, *_SETTINGS, *args], cwd=folder, env=self._env, input=stdin, capture_output=True
        )
        if check and done.returncode:
            raise RuntimeError(f"init_git failed at `git {args[0]}`:\n{decode(done.stderr).strip()}")
        return done.stdout
