"""Deletes a tree on POSIX.

It works on open folders and never on paths, so it survives a folder that is swapped for a link halfway.
It also survives entries that vanish, folders of mode 000, and any depth. It never enters a mount point.
"""

import contextlib
import errno
import os
import stat
import sys

assert sys.platform != "win32"

_OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_DEEPEST = 50


def remove(folder: str, name: str) -> list[str]:
    """Remove an entry of a real folder, with all that is in it. Return a line for each thing that stays."""
    try:
        parent = os.open(folder, _OPEN_FOLDER)
    except OSError as error:
        return [f"{folder} is not a real folder that can be opened ({error.strerror})"]
    try:
        return _Removal(parent, name, f"{folder}/{name}").problems
    finally:
        os.close(parent)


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
            if stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
                os.chmod(name, 0o700, dir_fd=parent)
        folder = os.open(name, _OPEN_FOLDER, dir_fd=parent)
    with contextlib.suppress(OSError):
        if os.fstat(folder).st_mode & 0o700 != 0o700:
            os.fchmod(folder, 0o700)
    return folder
