"""The test's own use of git, which is kept to the sandbox's repositories."""

import os
import re
from pathlib import Path

from ..files.layout import Layout
from ..files.nodes import write_nodes
from ..launch.lookup import find_git
from ..process.result import CommandResult
from ..process.wiring import Wiring
from ..storage.place import Place
from ..text.display import one_line
from .git_seed import seed_repository
from .launcher import Launcher
from .options import LiveSettings
from .paths import is_in_sandbox, locate, writable_path
from .site import Site

__unittest = True

_OPTIONS_WITH_PATH = ("--git-dir", "--work-tree", "--shallow-file")
# Any other option before the subcommand is taken to have a value, so that a new one can't hide a later -C.
_HAS_NO_VALUE = re.compile(r"-[vhpP]|--(version|help|paginate|bare|no-.*|.*-pathspecs|.*-path)").fullmatch


def run_git(launcher: Launcher, site: Site, settings: LiveSettings, args: list[str], cwd: str) -> str:
    _check_stays_inside(site.place, args, cwd)
    result = run_unchecked(launcher, site, settings, args, cwd)
    result.check_returncode()
    return result.stdout


def run_unchecked(
    launcher: Launcher, site: Site, settings: LiveSettings, args: list[str], cwd: str | None = None
) -> CommandResult:
    context = launcher.context
    find_git(site.project, context.parent_environment().get("PATH", os.defpath))
    launch = context.prepare(["git", *args], env={}, cwd=cwd or site.place.repo, clock=settings.clock())
    timeout = settings.timeout()
    return launcher.runner.run(launch, Wiring(), None if timeout is None else max(timeout, 60), log=False)


def add_repo(site: Site, path: str, layout: Layout, *, bare: bool) -> Path:
    place = site.place
    plan = layout._plan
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
    seed_repository(work_tree, plan, site.project, site.start_folder)
    if bare:
        config = Path(work_tree, ".git/config")
        config.write_bytes(config.read_bytes().replace(b"bare = false", b"bare = true"))
        os.unlink(f"{work_tree}/.git/index")
        os.rename(f"{work_tree}/.git", folder)
    return Path(os.path.normpath(locate(place, path)))


def _check_stays_inside(place: Place, args: list[str], folder: str) -> None:
    paths = []
    words = iter(args)
    for word in words:
        if not word.startswith("-"):
            break
        option, equals, value = word.partition("=")
        if not equals and not _HAS_NO_VALUE(option):
            value = next(words, "")
        if option == "-C":
            folder = os.path.join(folder, value)
            _check(place, folder, f"git -C {value}")
        elif option in _OPTIONS_WITH_PATH:
            paths.append((option, value))
    # Git reads these from where the last -C has led, wherever they stand.
    for option, value in paths:
        _check(place, os.path.join(folder, value), f"git {option} {value}")

    # Git climbs to the nearest .git, and the ceiling stops it only at the sandbox's edge.
    folder = os.path.realpath(folder)
    while not os.path.lexists(f"{folder}/.git") and is_in_sandbox(place, os.path.dirname(folder)):
        folder = os.path.dirname(folder)
    _check(place, f"{folder}/.git", f"{folder}/.git")


def _check(place: Place, path: str, culprit: str) -> None:
    # A copied worktree's .git is a file that leads to the real repository.
    if os.path.isfile(path):
        with open(path, "rb") as file:
            target = os.fsdecode(file.readline(8192).removeprefix(b"gitdir:").strip())
        path = os.path.join(os.path.dirname(path), target)
    if not is_in_sandbox(place, path):
        raise ValueError(
            f"{one_line(culprit)} leads to {one_line(os.path.realpath(path))}, and sandbox.git() acts on "
            "the sandbox only: use a repository inside it"
        )
