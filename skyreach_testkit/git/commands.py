"""The test's own use of git, which is kept to the sandbox's repositories."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from ..files.layout import Layout, build_function_of, plan_of
from ..files.nodes import write_nodes
from ..process.result import CommandResult
from ..settings.keywords import OpenedSandbox
from ..settings.paths import is_in_sandbox, locate, working_folder, writable_path
from ..storage.paths import SandboxPaths
from ..system import files, slashed
from ..text.arguments import StrPath, as_word
from ..text.display import hidden, one_line

# Runs the real git with these arguments in this folder, whatever its exit code.
RunGit: TypeAlias = Callable[[list[str], str], CommandResult]

_OPTIONS_WITH_PATH = ("--git-dir", "--work-tree", "--shallow-file")
# Any other option before the subcommand is taken to have a value, so that a new one can't hide a later -C.
_HAS_NO_VALUE = re.compile(r"-[vhpP]|--(version|help|paginate|bare|no-.*|.*-pathspecs|.*-path)").fullmatch


def run_git(run: RunGit, paths: SandboxPaths, args: list[str], cwd: StrPath | None) -> str:
    """Run git for the test, and return its stdout. Raise if it fails, or would act outside the sandbox."""
    folder = paths.repo if cwd is None else working_folder(paths, as_word(cwd, "cwd"))
    _check_stays_inside(paths, args, folder)
    result = run(args, folder)
    result.check_returncode()
    return result.stdout


def commit_all(git: Callable[..., str], message: str) -> str:
    """Stage everything, commit it even if nothing has changed, and return the hash."""
    git("add", "--all")
    git("commit", "--quiet", "--allow-empty", "--allow-empty-message", f"--message={message}")
    return git("rev-parse", "HEAD").strip()


def add_repo(opened: OpenedSandbox, path: str, layout: Layout, *, bare: bool) -> Path:
    """Make a repository in the sandbox with the layout as its one commit, and return its path."""
    from .seed import seed_repository  # Only now, so that other tests don't pay for it.

    paths = opened.paths
    plan = plan_of(layout)
    files.check_name(os.path.splitdrive(slashed.of(path))[1])
    folder = writable_path(paths, path)
    if build_function_of(layout) is not None:
        raise ValueError(
            "add_repo makes a new repository, so it can't take a layout from a build: "
            "call add_repo in the build's function, and give that layout to the sandbox"
        )
    if plan.home or plan.links_to_home:
        raise ValueError("a repository's layout can't have '~/' paths: add those with sandbox.write()")
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise FileExistsError(f"{hidden(path)!r} exists already: give add_repo a new or an empty folder")
    # The work tree that a bare repository is made from stays in the companion, and goes with it.
    work_tree = f"{paths.companion}/seed-{os.urandom(3).hex()}" if bare else folder
    for new in (folder, work_tree):
        os.makedirs(new, exist_ok=True)
    write_nodes(work_tree, plan.repo)
    seed_repository(work_tree, plan, opened.project, opened.start_folder)
    if bare:
        config = Path(work_tree, ".git/config")
        config.write_bytes(config.read_bytes().replace(b"bare = false", b"bare = true"))
        os.unlink(f"{work_tree}/.git/index")
        os.rmdir(folder)  # Windows renames nothing onto a folder, not even an empty one.
        files.patiently(lambda: os.rename(f"{work_tree}/.git", folder))
    return Path(os.path.normpath(locate(paths, path)))


def _check_stays_inside(paths: SandboxPaths, args: list[str], folder: str) -> None:
    """Refuse arguments, or a ``.git`` file, that would lead git to a repository outside the sandbox."""
    path_options = []
    words = iter(args)
    for word in words:
        if not word.startswith("-"):
            break
        option, equals, value = word.partition("=")
        if not equals and not _HAS_NO_VALUE(option):
            value = next(words, "")
        if option == "-C":
            folder = os.path.join(folder, value)
            _check(paths, folder, f"git -C {value}")
        elif option in _OPTIONS_WITH_PATH:
            path_options.append((option, value))
    # Git reads these from where the last -C has led, wherever they stand.
    for option, value in path_options:
        _check(paths, os.path.join(folder, value), f"git {option} {value}")

    # Git climbs to the nearest .git, and the ceiling stops it only at the sandbox's edge.
    folder = slashed.realpath(folder)
    while not os.path.lexists(f"{folder}/.git") and is_in_sandbox(paths, os.path.dirname(folder)):
        folder = os.path.dirname(folder)
    _check(paths, f"{folder}/.git", f"{folder}/.git")


def _check(paths: SandboxPaths, path: str, culprit: str) -> None:
    """Refuse a path that leads outside the sandbox. The error blames ``culprit``."""
    # A copied worktree's .git is a file that leads to the real repository.
    if os.path.isfile(path):
        with open(path, "rb") as file:
            target = os.fsdecode(file.readline(8192).removeprefix(b"gitdir:").strip())
        path = os.path.join(os.path.dirname(path), target)
    if not is_in_sandbox(paths, path):
        raise ValueError(
            f"{one_line(culprit)} leads to {one_line(slashed.realpath(path))}, and sandbox.git() acts on "
            "the sandbox only: use a repository inside it"
        )
