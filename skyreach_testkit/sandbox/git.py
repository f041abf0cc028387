"""The test's own use of git, which is kept to the sandbox's repositories."""

import os
from pathlib import Path

from ..files.layout import Layout
from ..files.nodes import write_nodes
from ..launch.lookup import find_git
from ..process.streams import Wiring
from ..storage.place import Place
from .git_seed import seed_repository
from .paths import is_in_sandbox, locate, writable_path
from .session import Session

__unittest = True

_OPTIONS_WITH_PATH = ("-C", "--git-dir", "--work-tree")
_OPTIONS_WITH_VALUE = (*_OPTIONS_WITH_PATH, "-c", "--namespace", "--config-env")


def run_git(session: Session, args: list[str]) -> str:
    _check_stays_inside(session.place, args)
    context, runner = session.equip()
    find_git(context.project, context.parent_environment().get("PATH", os.defpath))
    launch = context.prepare(["git", *args], env={}, cwd=context.repo, clock=session.clock)
    timeout = session.options.timeout
    result = runner.run(launch, Wiring(), timeout and max(timeout, 60), log=False)
    result.check_returncode()
    return result.stdout


def add_repo(session: Session, path: str, layout: Layout, *, bare: bool) -> Path:
    place, plan = session.open_place(), layout._plan
    folder = writable_path(place, path)
    if plan.home:
        raise ValueError("a repository's layout can't have '~/' paths: add those with sandbox.write()")
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise FileExistsError(f"{path!r} exists already: give add_repo a new or an empty folder")
    # The work tree that a bare repository is made from stays in the companion, and goes with it.
    work_tree = f"{place.companion}/seed-{os.urandom(3).hex()}" if bare else folder
    for new in (folder, work_tree):
        os.makedirs(new, exist_ok=True)
    write_nodes(work_tree, plan.repo)
    seed_repository(work_tree, plan, session.project, session.start_folder)
    if bare:
        config = Path(work_tree, ".git/config")
        config.write_bytes(config.read_bytes().replace(b"bare = false", b"bare = true"))
        os.unlink(f"{work_tree}/.git/index")
        os.rename(f"{work_tree}/.git", folder)
    return Path(os.path.normpath(locate(place, path)))


def _check_stays_inside(place: Place, args: list[str]) -> None:
    folder = place.repo
    words = iter(args)
    for word in words:
        if not word.startswith("-"):
            break
        option, equals, value = word.partition("=")
        if option in _OPTIONS_WITH_VALUE and not equals:
            value = next(words, "")
        if option in _OPTIONS_WITH_PATH:
            _check(place, os.path.join(folder, value), f"git {option} {value}")
            folder = os.path.join(folder, value) if option == "-C" else folder

    # Git climbs to the nearest .git, and the ceiling stops it only at the sandbox's edge.
    folder = os.path.realpath(folder)
    while not os.path.lexists(f"{folder}/.git") and is_in_sandbox(place, os.path.dirname(folder)):
        folder = os.path.dirname(folder)
    _check(place, f"{folder}/.git", f"{folder}/.git")


def _check(place: Place, path: str, culprit: str) -> None:
    # A copied worktree's .git is a file that leads to the real repository.
    if os.path.isfile(path):
        with open(path, "rb") as file:
            target = os.fsdecode(file.readline().removeprefix(b"gitdir:").strip())
        path = os.path.join(os.path.dirname(path), target)
    if not is_in_sandbox(place, path):
        raise ValueError(
            f"{culprit} leads to {os.path.realpath(path)}, and sandbox.git() acts on the sandbox only: "
            "use a repository inside it"
        )
