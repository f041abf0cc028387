"""One file, folder or link of a layout, and how it is put on disk."""

import errno
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ..system.writing import write_file
from ..text.display import one_line, shortened
from ..text.limits import DEEPEST, MOST_COMPARED, readable_limit, too_deep
from .data import serialize
from .reading import read_file
from .scan import fingerprint
from .tree import walk


@dataclass(frozen=True)
class Node:
    """A file, a folder or a link, without its name."""

    kind: Literal["file", "folder", "link", "special"]
    data: bytes = b""  # A file's content, or a link's target.
    exact_mode: int | None = None  # Only where the file on disk has decided it.
    is_mapping: bool = False  # Made from a mapping, so `merge` can join another to it.

    @property
    def mode(self) -> int:
        if self.exact_mode is not None:
            return self.exact_mode
        return 0o755 if self.data.startswith(b"#!") else 0o644

    def fingerprint(self) -> str:
        return fingerprint(self.data, is_link=self.kind == "link", mode=self.mode)


FOLDER = Node("folder")


def node_for(key: str, content: object) -> Node:
    """Turn the content that a test gave for a path into a node."""
    if key.endswith("/"):
        if content is not None:
            raise ValueError(f"{key!r} ends in '/', so it is a folder and its content must be None")
        return FOLDER
    if content is None:
        raise ValueError(
            f"the content of {key!r} is None: write {key + '/'!r} for a folder, or '' for an empty file"
        )
    if isinstance(content, (bytes, bytearray)):
        return Node("file", bytes(content))
    if isinstance(content, str):
        return Node("file", content.encode("utf-8", "surrogateescape"))
    return Node("file", serialize(content, key), is_mapping=isinstance(content, Mapping))


def write_nodes(root: str, nodes: Mapping[str, Node]) -> None:
    """Fill an empty folder. Every parent must be listed, before what it holds."""
    folder_modes = []
    for name, node in nodes.items():
        path = f"{root}/{name}"
        if node.kind == "file":
            write_file(path, node.data, node.mode)
            if node.exact_mode is not None:
                os.chmod(path, node.exact_mode)
        elif node.kind == "link":
            os.symlink(node.data, path)
        else:
            os.mkdir(path)
            if node.exact_mode is not None:
                folder_modes.append((path, node.exact_mode))
    # A read-only folder has to be filled first.
    for path, mode in reversed(folder_modes):
        os.chmod(path, mode)


def read_nodes(root: str, prefix: str = "", most: int = MOST_COMPARED) -> dict[str, Node]:
    """Read everything below a folder but ``.git``, parents first. Refuse more than ``most`` bytes."""
    nodes: dict[str, Node] = {}
    size = 0
    try:
        # A worktree's .git is a file, and commits made in a copy of it would land on the real branch.
        for name, item in walk(root, skip=lambda _, item: item.name.lower() == ".git", on_error=_reraise):
            key = prefix + name.removesuffix("/")
            status = item.stat(follow_symlinks=False)
            if item.is_symlink():
                nodes[key] = Node("link", os.fsencode(os.readlink(item.path)))
            elif item.is_dir():
                if name.count("/") > DEEPEST:
                    raise too_deep(f"the folder {one_line(root)}")
                nodes[key] = Node("folder", exact_mode=status.st_mode & 0o777)
            elif not item.is_file():
                nodes[key] = Node("special")
            else:
                size += status.st_size
                if size > most:
                    raise ValueError(
                        f"with {one_line(item.path)} its folder has over {readable_limit(most)}, the most "
                        "that the kit reads at once: remove that file first, or give a smaller folder"
                    )
                nodes[key] = Node("file", read_file(item.path, most), exact_mode=status.st_mode & 0o777)
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        path = shortened(one_line(error.filename), 300)
        raise ValueError(f"{path} is too long a path for the system: give a folder without it") from None
    return nodes


def _reraise(_name: str, error: OSError) -> None:
    raise error
