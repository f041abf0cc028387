"""The first commit. Git makes it once for each layout; after that it is written from memory."""

import contextlib
import os
import subprocess
import threading
from dataclasses import dataclass

from ..files.nodes import FOLDER, Node, read_nodes, write_nodes
from ..files.plan import Plan
from ..launch import environment, git_config
from ..launch.inheritance import Inheritance
from ..launch.lookup import find_git
from ..system.fakes import refuse_fakes
from ..system.writing import write_file
from ..text.display import decode
from .index import Index

_DATE = "@946684800 +0000"
_MOST_IMAGES = 64
_MOST_BYTES = 32 << 20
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
        _commit_with_git(repo, project, start_folder)
        _remember(key, _capture(f"{repo}/.git"))
        return
    os.mkdir(f"{repo}/.git")
    write_nodes(f"{repo}/.git", image.files)
    tracked = {entry: f"{repo}/{entry.path}" for entry in image.index.entries}
    write_file(f"{repo}/.git/index", image.index.moved(tracked), 0o644)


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
    """Read a new ``.git`` into memory."""
    files = {name: Node(node.kind, node.data) for name, node in read_nodes(git_folder).items()}
    size = sum(len(node.data) for node in files.values())
    index = Index(files.pop("index").data)
    return _Image(files, index, size)


def _remember(key: tuple[object, ...], image: _Image) -> None:
    """Cache the image, and drop the least recently used ones if there are too many."""
    if image.size <= _MOST_BYTES:
        with _images_lock:
            _images[key] = image
            while len(_images) > _MOST_IMAGES or sum(kept.size for kept in _images.values()) > _MOST_BYTES:
                del _images[next(iter(_images))]
