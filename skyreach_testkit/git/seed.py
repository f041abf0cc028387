"""The first commit. Git makes it once for each layout; after that it is written from memory."""

import contextlib
import functools
import os
import stat
import threading
from dataclasses import dataclass

from ..files.nodes import FOLDER, Node, read_nodes, write_nodes
from ..files.plan import Plan
from ..launch import git_config
from ..system import files
from ..system import git as system_git
from ..system.writing import write_file
from .index import Index
from .private import REFRESH, PrivateGit

_MOST_IMAGES = 64
_MOST_BYTES = 32 << 20
# In the repo's own configuration, because git that the test runs by hand reads no other of ours.
_LOCAL_CONFIG = git_config.COMMON + "[commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n"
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
    if not system_git.INDEX_HOLDS_LSTAT:
        PrivateGit(project, start_folder).run(repo, *REFRESH)


def _commit_with_git(repo: str, plan: Plan, private: PrivateGit) -> None:
    git = functools.partial(private.run, repo)
    git("init", "--quiet", "--template=", "--initial-branch=main")
    with open(f"{repo}/.git/config", "a", encoding="utf-8", newline="\n") as config:
        config.write(_LOCAL_CONFIG + system_git.REPOSITORY_CONFIG)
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
