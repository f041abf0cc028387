"""The one routine that deletes a sandbox, or the caches.

It works on open folders and never on paths, so it survives a folder that is swapped for a link halfway.
It also survives entries that vanish, folders of mode 000, and any depth. It never enters a mount point.
"""

import contextlib
import errno
import os
import stat

from . import naming
from .base import CACHES, SENTINEL, has_sentinel, is_suite_folder
from .sandbox_paths import SHARED_MEMORY, SandboxPaths

_OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_DEEPEST = 50


def remove(paths: SandboxPaths) -> list[str]:
    """Remove a repo and its companion. Return a line for each thing that is still there, and why."""
    if not naming.REPO_NAME.fullmatch(paths.name):
        return [f"{paths.repo} isn't named like a sandbox"]
    if not has_sentinel(paths.base):
        return [_no_sentinel(paths.base)]
    try:
        suite = os.open(paths.suite_folder, _OPEN_FOLDER)
    except FileNotFoundError:
        return []
    except OSError as error:
        return [f"{paths.suite_folder} is not a real folder that can be opened ({error.strerror})"]
    try:
        if not is_suite_folder(paths.suite_folder):
            return [_no_sentinel(paths.suite_folder)]
        if os.path.lexists(paths.tmp):
            remove_short_paths(paths)
        # The companion goes last: its lock keeps others off, and its record explains what stayed.
        if problems := _Removal(suite, paths.name, paths.repo).problems:
            return problems
        return _Removal(suite, paths.name + naming.COMPANION_SUFFIX, paths.companion).problems
    finally:
        os.close(suite)


def empty_caches(base: str) -> list[str]:
    """Delete the caches, whose lock the caller holds. Return a line for each thing that is still there.

    The sentinel stays, so that a kill leaves a folder that is still ours.
    """
    folder = f"{base}/{CACHES}"
    if not has_sentinel(base) or not is_suite_folder(folder):
        return [_no_sentinel(folder)]
    return [line for name in os.listdir(folder) if name != SENTINEL for line in _remove_from(folder, name)]


def remove_run_folder(base: str, name: str) -> list[str]:
    """Delete the folder that a parallel run has among the caches, whose lock the caller holds."""
    folder = f"{base}/{CACHES}"
    if not has_sentinel(base) or not is_suite_folder(folder):
        return [_no_sentinel(folder)]
    return _remove_from(folder, name)


def remove_short_paths(paths: SandboxPaths) -> None:
    """Remove what a sandbox has outside the base while it is in use: its short link and socket folder."""
    with contextlib.suppress(FileNotFoundError):
        for link in paths.own_links():
            os.unlink(link)
    if paths.own_socket_folder():
        _remove_from(SHARED_MEMORY, paths.short_name)


def _remove_from(folder: str, name: str) -> list[str]:
    parent = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        return _Removal(parent, name, f"{folder}/{name}").problems
    finally:
        os.close(parent)


def _no_sentinel(folder: str) -> str:
    return f"{folder} has no sentinel file {SENTINEL}, and without it the kit deletes nothing there"


def _mode(parent: int, name: str) -> int:
    try:
        return os.lstat(name, dir_fd=parent).st_mode
    except OSError:
        return 0


class _Removal:
    """Removes one tree when it is constructed, and holds the ``problems`` that it met."""

    def __init__(self, parent: int, name: str, path: str) -> None:
        self.problems: list[str] = []
        self._top = -1
        self._lifted: list[tuple[str, str]] = []
        self._remove(parent, name, path, 0, is_folder=True)

    def _remove(self, parent: int, name: str, path: str, depth: int, *, is_folder: bool) -> None:
        try:
            if is_folder:
                self._remove_folder(parent, name, path, depth)
            else:
                os.unlink(name, dir_fd=parent)
        except FileNotFoundError:
            pass
        except OSError as error:
            self.problems.append(f"{path}: {error.strerror}")

    def _remove_folder(self, parent: int, name: str, path: str, depth: int) -> None:
        try:
            # This settles an empty folder in one call, and fails with EBUSY on a mount point.
            os.rmdir(name, dir_fd=parent)
            return
        except NotADirectoryError:
            os.unlink(name, dir_fd=parent)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
        known_problems = len(self.problems)
        folder = _open_for_emptying(parent, name)
        try:
            if depth == _DEEPEST:
                # Moved to the top and emptied from there, so that neither stack nor descriptors run out.
                lifted = os.urandom(8).hex()
                os.rename(name, lifted, src_dir_fd=parent, dst_dir_fd=self._top)
                self._lifted.append((lifted, path))
                return
            if depth == 0:
                self._top = folder
            with os.scandir(folder) as entries:
                children = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]
            for child, is_folder in children:
                self._remove(folder, child, f"{path}/{child}", depth + 1, is_folder=is_folder)
            while depth == 0 and self._lifted:
                lifted, former_path = self._lifted.pop()
                self._remove(folder, lifted, former_path, 1, is_folder=True)
        finally:
            os.close(folder)
        if len(self.problems) == known_problems:
            os.rmdir(name, dir_fd=parent)


def _open_for_emptying(parent: int, name: str) -> int:
    """Open a folder, and give its owner the rights that are needed to empty it.

    Only a folder's mode is ever changed. A file's is shared with its hard links outside.
    """
    try:
        folder = os.open(name, _OPEN_FOLDER, dir_fd=parent)
    except PermissionError:
        try:
            os.chmod(name, 0o700, dir_fd=parent, follow_symlinks=False)
        except (NotImplementedError, ValueError):
            # That needs /proc and a recent C library.
            if stat.S_ISDIR(_mode(parent, name)):
                os.chmod(name, 0o700, dir_fd=parent)
        folder = os.open(name, _OPEN_FOLDER, dir_fd=parent)
    with contextlib.suppress(OSError):
        if os.fstat(folder).st_mode & 0o700 != 0o700:
            os.fchmod(folder, 0o700)
    return folder
