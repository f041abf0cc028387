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
from ..system import files

# For each path: its mode, device and inode. This is plain data, so that it can pass to another worker.
Modes = dict[str, list[int]]


def program_modes(repo: str) -> Modes:
    """Return the modes of a finished build's executable files, and of the folders that lead to them."""
    programs = dict(_programs(repo))
    links_inside = Counter(status.st_ino for status in programs.values())
    watched = {repo}
    for path, status in programs.items():
        # A mode is shared with every hard link, and one outside the build is someone else's file.
        if links_inside[status.st_ino] == status.st_nlink:
            while path not in watched:
                watched.add(path)
                path = os.path.dirname(path)
    modes = {}
    # In this order a folder is opened again before what is in it is looked at.
    for path in sorted(watched):
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            modes[path] = [status.st_mode, status.st_dev, status.st_ino]
    return modes


def restore(modes: Modes) -> None:
    """Give each path the mode that it was built with, if it is still the same file."""
    for path, (mode, device, inode) in modes.items():
        with contextlib.suppress(OSError):
            found = os.lstat(path)
            # The inode isn't enough: a link that replaces a file may be given it.
            is_same_type = stat.S_IFMT(found.st_mode) == stat.S_IFMT(mode)
            if found.st_mode != mode and is_same_type and (found.st_dev, found.st_ino) == (device, inode):
                os.chmod(path, stat.S_IMODE(mode))


def _programs(repo: str) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the path and the status of each executable file in the repo."""
    for _, entry in () if not files.HAS_EXECUTABLE_BIT or files.is_link(repo) else walk(repo):
        with contextlib.suppress(OSError):
            status = entry.stat(follow_symlinks=False)
            if stat.S_ISREG(status.st_mode) and status.st_mode & stat.S_IXUSR:
                yield entry.path, status
