"""Undoes a test's ``chmod`` of a build's programs, which isolation can't stop.

Only programs and the folders above them are watched. A build may have 100,000 files, too many to look at
for each test.
"""

import contextlib
import os
import stat
from collections import Counter
from collections.abc import Iterator

from ..files.tree import walk


class ProgramModes:
    """The modes of a finished build's executable files, and of the folders that lead to them."""

    def __init__(self, repo: str) -> None:
        programs = dict(_programs(repo))
        links_inside = Counter(status.st_ino for status in programs.values())
        watched = {repo}
        for path, status in programs.items():
            # A mode is shared with every hard link, and one outside the build is someone else's file.
            if links_inside[status.st_ino] == status.st_nlink:
                while path not in watched:
                    watched.add(path)
                    path = os.path.dirname(path)
        # In this order a folder is opened again before what is in it is looked at.
        self._as_built: dict[str, os.stat_result] = {}
        for path in sorted(watched):
            with contextlib.suppress(OSError):
                self._as_built[path] = os.lstat(path)

    def restore(self) -> None:
        for path, built in self._as_built.items():
            with contextlib.suppress(OSError):
                found = os.lstat(path)
                if found.st_mode != built.st_mode and _is_same_file(found, built):
                    os.chmod(path, stat.S_IMODE(built.st_mode))


def _is_same_file(found: os.stat_result, built: os.stat_result) -> bool:
    """Compare inode and type. The inode isn't enough: a link that replaces a file may be given it."""
    return os.path.samestat(found, built) and stat.S_IFMT(found.st_mode) == stat.S_IFMT(built.st_mode)


def _programs(repo: str) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the path and the status of each executable file in the repo."""
    for _, entry in () if os.path.islink(repo) else walk(repo):
        with contextlib.suppress(OSError):
            status = entry.stat(follow_symlinks=False)
            if stat.S_ISREG(status.st_mode) and status.st_mode & stat.S_IXUSR:
                yield entry.path, status
