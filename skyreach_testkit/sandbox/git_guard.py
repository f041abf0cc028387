"""Keeps ``Sandbox.git`` on the sandbox's own repository."""

from __future__ import annotations

import os

from .files import is_inside
from .place import Place

_OPTIONS_WITH_PATH = ("-C", "--git-dir", "--work-tree")
_OPTIONS_WITH_VALUE = (*_OPTIONS_WITH_PATH, "-c", "--namespace", "--config-env")


def check_stays_inside(place: Place, args: list[str]) -> None:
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

    # A copied worktree's .git is a file that leads to the real repository.
    dot_git = target = os.path.join(folder, ".git")
    if os.path.isfile(dot_git):
        with open(dot_git, "rb") as file:
            target = os.path.join(folder, os.fsdecode(file.readline().removeprefix(b"gitdir:").strip()))
    _check(place, target, dot_git)


def _check(place: Place, path: str, culprit: str) -> None:
    if not is_inside(path, place.repo, place.home, place.tmp):
        raise ValueError(
            f"{culprit} leads to {os.path.realpath(path)}, and sandbox.git() acts on the sandbox only: "
            "use a repository inside it"
        )
