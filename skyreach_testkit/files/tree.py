"""Looks at files that a program may have left in any state: walks a tree of them, and reads a whole one."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator

from ..system import files, slashed
from ..text.arguments import MOST_READ, readable_limit
from ..text.display import one_line


def walk(
    root: str,
    prefix: str = "",
    *,
    skip: Callable[[str, os.DirEntry[str]], bool] = lambda name, entry: False,
    on_error: Callable[[str, OSError], None] = lambda name, error: None,
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield the name and the entry of everything below ``root``, without following the links there.

    A name is ``prefix`` plus the path from ``root``, and a folder's name ends in a slash. Each folder's
    entries come in sorted order, and a folder comes just before what it holds. There is no limit on depth.
    For an entry's status use ``os.lstat``: on Windows the listing has no inode, and may be out of date.

    :param skip: says which entries to leave out. A folder that is left out isn't opened.
    :param on_error: gets the name of each folder that can't be listed. Unless it raises, the walk goes on.
    """

    def children(folder: str, name: str) -> list[tuple[str, os.DirEntry[str]]]:
        try:
            with os.scandir(folder) as entries:
                return [
                    (name + entry.name + ("/" if files.is_folder_entry(entry) else ""), entry)
                    # Reversed, because ``pending`` is taken from its end.
                    for entry in sorted(entries, key=lambda entry: entry.name, reverse=True)
                ]
        except OSError as error:
            on_error(name, error)
            return []

    pending = children(files.unlimited(root), prefix)
    while pending:
        name, entry = pending.pop()
        if not skip(name, entry):
            yield name, entry
            if name.endswith("/"):
                pending += children(entry.path, name)


def working_directory() -> str | None:
    """Return this process's working directory, or None if that has been deleted."""
    try:
        return slashed.getcwd()
    except OSError:
        return None


def is_within(path: str, folder: str, *, follow_links: bool = False) -> bool:
    """Tell whether ``path`` is ``folder`` or lies below it. Only the text counts, unless ``follow_links``."""
    if follow_links:
        path = slashed.realpath(path)
        # The folder's own last part is not followed: a program may have swapped it for a link to elsewhere.
        folder = slashed.join(slashed.realpath(os.path.dirname(folder)), os.path.basename(folder))
    return f"{slashed.folded(path)}/".startswith(slashed.folded(folder).rstrip("/") + "/")


def read_file(path: str | os.PathLike[str], most: int = MOST_READ) -> bytes:
    """Return a file's content. Refuse a FIFO, a device, and a file of more than ``most`` bytes."""
    # Opening a FIFO in the usual way would wait for a writer.
    with open(path, "rb", 0, opener=lambda path, flags: os.open(path, flags | files.NO_WAITING)) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise ValueError(f"{one_line(path)} is a FIFO or a device, which may never end: give a real file")
        if status.st_size > most:
            raise ValueError(
                f"{one_line(path)} has {status.st_size:,} bytes, and the kit reads {readable_limit(most)} "
                "at most: check its size or its hash instead"
            )
        return file.read()
