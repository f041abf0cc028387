"""The first commit. Git makes it once for each layout; after that it is written from memory."""

import contextlib
import hashlib
import os
import struct
import subprocess
import threading
from dataclasses import dataclass

from ..files.layout import Plan
from ..files.nodes import FOLDER, Node, read_nodes, write_nodes
from ..launch import environment, git_config
from ..launch.inheritance import Inheritance
from ..launch.lookup import find_git
from ..system.fakes import refuse_fakes
from ..system.writing import write_file
from ..text.display import decode

DEEPEST_PATH = len("/.git/objects/pack/pack-.pack") + 40

_DATE = "@946684800 +0000"
_MOST_IMAGES = 64
_MOST_BYTES = 32 << 20
# The layout of git's index, version 2.
_INDEX_COUNT = slice(8, 12)
_INDEX_HEADER_SIZE = 12
_INDEX_CHECKSUM_SIZE = 20
_OWNER_OFFSET = 28  # Within an entry, as is the next.
_PATH_OFFSET = 62
_ENVIRONMENT = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    # The personal ignore and attributes files are found through these.
    "HOME": os.devnull,
    "XDG_CONFIG_HOME": os.devnull,
    "GIT_DEFAULT_HASH": "sha1",
    "GIT_DEFAULT_REF_FORMAT": "files",
    "GIT_INDEX_VERSION": "2",
    "GIT_AUTHOR_DATE": _DATE,
    "GIT_COMMITTER_DATE": _DATE,
}
# In the repo's own configuration, because git that the test runs by hand reads no other of ours.
_LOCAL_CONFIG = git_config.COMMON + "[commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n"
_EMPTY_FOLDERS = ("hooks", "info")


@dataclass(frozen=True)
class _Image:
    """A .git folder in memory."""

    files: dict[str, Node]
    index: bytes  # Without its checksum.
    tracked: list[tuple[int, bytes]]  # Each index entry's offset and path.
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
        _commit_with_git(repo, project, start_folder)
        _remember(key, _capture(f"{repo}/.git"))
        return
    os.mkdir(f"{repo}/.git")
    write_nodes(f"{repo}/.git", image.files)
    write_file(f"{repo}/.git/index", _index_for(repo, image), 0o644)


def _commit_with_git(repo: str, project: str, start_folder: str) -> None:
    refuse_fakes("run", "Popen")
    inherited = Inheritance(os.environ, start_folder).select(os.environ)
    env = {**inherited, **environment.PINNED, **_ENVIRONMENT}
    program = find_git(project, env.get("PATH", os.defpath))

    def git(*args: str) -> None:
        settings = ["-c", "core.logAllRefUpdates=false", "-c", "pack.writeReverseIndex=false"]
        settings += ["-c", "safe.directory=*"]  # On some mounts, new files belong to another user.
        done = subprocess.run(
            [program, *settings, *args], cwd=repo, env=env, stdin=subprocess.DEVNULL, capture_output=True
        )
        if done.returncode:
            raise RuntimeError(f"init_git failed at `git {args[0]}`:\n{decode(done.stderr).strip()}")

    git("init", "--quiet", "--template=", "--initial-branch=main")
    with open(f"{repo}/.git/config", "a", encoding="utf-8") as config:
        config.write(_LOCAL_CONFIG)
    git("add", "--all")
    git("commit", "--quiet", "--allow-empty", "--message=Initial layout")
    # One pack is far fewer files to write and delete than loose objects.
    git("repack", "-adqn")
    os.unlink(f"{repo}/.git/COMMIT_EDITMSG")
    # Each folder costs a fortieth of the whole test, and git makes these two when it needs them.
    for folder in ("objects/info", "refs/tags"):
        with contextlib.suppress(OSError):
            os.rmdir(f"{repo}/.git/{folder}")
    write_nodes(f"{repo}/.git", dict.fromkeys(_EMPTY_FOLDERS, FOLDER))


def _capture(git_folder: str) -> _Image:
    """Read a new ``.git`` into memory, and find where each entry of its index is."""
    files = {name: Node(node.kind, node.data) for name, node in read_nodes(git_folder).items()}
    index = files.pop("index").data[:-_INDEX_CHECKSUM_SIZE]
    tracked = []
    offset = _INDEX_HEADER_SIZE
    for _ in range(int.from_bytes(index[_INDEX_COUNT], "big")):
        end = index.index(b"\0", offset + _PATH_OFFSET)
        tracked.append((offset, index[offset + _PATH_OFFSET : end]))
        offset += (end - offset) // 8 * 8 + 8  # An entry is padded with 1 to 8 zeros.
    return _Image(files, index, tracked, len(index) + sum(len(node.data) for node in files.values()))


def _remember(key: tuple[object, ...], image: _Image) -> None:
    """Cache the image, and drop the least recently used ones if there are too many."""
    if image.size <= _MOST_BYTES:
        with _images_lock:
            _images[key] = image
            while len(_images) > _MOST_IMAGES or sum(kept.size for kept in _images.values()) > _MOST_BYTES:
                del _images[next(iter(_images))]


def _index_for(repo: str, image: _Image) -> bytes:
    """Return the image's index with the inodes and times of this repo's files.

    With the old ones, ``git diff-index`` would report changes.
    """
    index = bytearray(image.index)
    root = os.fsencode(repo) + b"/"
    for offset, name in image.tracked:
        status = os.lstat(root + name)
        times = (*divmod(status.st_ctime_ns, 10**9), *divmod(status.st_mtime_ns, 10**9))
        numbers = [number & 0xFFFFFFFF for number in (*times, status.st_dev, status.st_ino)]
        struct.pack_into(">6I", index, offset, *numbers)
        struct.pack_into(">2I", index, offset + _OWNER_OFFSET, status.st_uid, status.st_gid)
    return bytes(index) + hashlib.sha1(index, usedforsecurity=False).digest()
