"""The one routine that deletes a sandbox, or the caches.

This file decides what is the kit's to delete. ``system.removal`` does the deleting, and follows no link.
"""

import contextlib
import os
from collections.abc import Iterable

from ..system import files, removal
from .base import CACHES, SENTINEL, has_sentinel, is_suite_folder
from .paths import COMPANION_SUFFIX, REPO_NAME, SandboxPaths


def remove(paths: SandboxPaths) -> list[str]:
    """Remove a repo and its companion. Return a line for each thing that is still there, and why."""
    if not REPO_NAME.fullmatch(paths.name):
        return [f"{paths.repo} isn't named like a sandbox"]
    if not has_sentinel(paths.base):
        return [_no_sentinel(paths.base)]
    suite = paths.suite_folder
    if not os.path.lexists(suite):
        return []
    if not is_suite_folder(suite):
        return [f"{suite} is not a real folder" if files.is_link(suite) else _no_sentinel(suite)]
    if os.path.lexists(paths.tmp):
        remove_short_paths(paths)
    # The companion goes last: its lock keeps others off, and its record explains what stayed.
    return removal.remove(suite, paths.name) or removal.remove(suite, paths.name + COMPANION_SUFFIX)


def remove_cached(base: str, names: Iterable[str]) -> list[str]:
    """Delete these entries of the caches, whose lock the caller holds. Return a line for each that stays.

    The sentinel is never deleted, so that a kill leaves a folder that is still ours.
    """
    folder = f"{base}/{CACHES}"
    if not has_sentinel(base) or not is_suite_folder(folder):
        return [_no_sentinel(folder)]
    return [line for name in names if name != SENTINEL for line in removal.remove(folder, name)]


def remove_short_paths(paths: SandboxPaths) -> None:
    """Remove what a sandbox has outside the base while it is in use: its short link and socket folder."""
    with contextlib.suppress(FileNotFoundError):
        for link in paths.own_links():
            os.unlink(link)
    if sockets := paths.own_socket_folder():
        folder, name = os.path.split(sockets)
        removal.remove(os.path.realpath(folder), name)  # /dev/shm may be a link.


def _no_sentinel(folder: str) -> str:
    return f"{folder} has no sentinel file {SENTINEL}, and without it the kit deletes nothing there"
