"""One file, folder or link of a layout, and how it is put on disk."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ..system.writing import write_file
from .data import serialize


@dataclass(frozen=True)
class Entry:
    kind: Literal["file", "folder", "link", "special"]
    data: bytes = b""  # A file's content, or a link's target.
    exact_mode: int | None = None  # Only for what was copied from disk.
    is_mapping: bool = False  # Made from a mapping, so `merge` can join another to it.

    @property
    def mode(self) -> int:
        if self.exact_mode is not None:
            return self.exact_mode
        return 0o755 if self.data.startswith(b"#!") else 0o644


FOLDER = Entry("folder")


def entry_for(key: str, content: object) -> Entry:
    if key.endswith("/"):
        if content is not None:
            raise ValueError(f"{key!r} ends in '/', so it is a folder and its content must be None")
        return FOLDER
    if content is None:
        raise ValueError(
            f"the content of {key!r} is None: write {key + '/'!r} for a folder, or '' for an empty file"
        )
    if isinstance(content, (bytes, bytearray)):
        return Entry("file", bytes(content))
    if isinstance(content, str):
        return Entry("file", content.encode("utf-8", "surrogateescape"))
    return Entry("file", serialize(content, key), is_mapping=isinstance(content, Mapping))


def write_entries(root: str, entries: Mapping[str, Entry]) -> None:
    """Fill an empty folder. Every parent must be listed, before what it holds."""
    folder_modes = []
    for name, entry in entries.items():
        path = f"{root}/{name}"
        if entry.kind == "file":
            write_file(path, entry.data, entry.mode)
            if entry.exact_mode is not None:
                os.chmod(path, entry.exact_mode)
        elif entry.kind == "link":
            os.symlink(entry.data, path)
        else:
            os.mkdir(path)
            if entry.exact_mode is not None:
                folder_modes.append((path, entry.exact_mode))
    # A read-only folder has to be filled first.
    for path, mode in reversed(folder_modes):
        os.chmod(path, mode)


def read_entries(root: str, prefix: str = "") -> dict[str, Entry]:
    """Everything below a folder but ``.git``, each parent before what it holds."""
    entries = {}
    with os.scandir(root) as listing:
        found = sorted(listing, key=lambda item: item.name)
    for item in found:
        name, mode = prefix + item.name, item.stat(follow_symlinks=False).st_mode & 0o777
        # A worktree's .git is a file, and commits made in a copy of it would land on the real branch.
        if item.name.lower() == ".git":
            continue
        if item.is_symlink():
            entries[name] = Entry("link", os.fsencode(os.readlink(item.path)))
        elif item.is_dir():
            entries[name] = Entry("folder", exact_mode=mode)
            entries.update(read_entries(item.path, name + "/"))
        elif item.is_file():
            with open(item.path, "rb") as file:
                entries[name] = Entry("file", file.read(), mode)
        else:
            entries[name] = Entry("special")
    return entries
