"""The files that a sandbox starts with."""

from __future__ import annotations

import functools
import hashlib
import json
import os
from collections.abc import Mapping
from typing import Any, TypeAlias

from ..text.arguments import StrPath, as_word
from .nodes import FOLDER, Node, node_for, read_nodes

Files: TypeAlias = Mapping[str, object] | Mapping[os.PathLike[str], object] | Mapping[StrPath, object]

# Every key starts with one of these, so that a folder named "~" can exist in the repo.
_REPO = "./"
_HOME = "~/"
_MOST_SHOWN = 20


class Layout:
    """The files that a sandbox starts with. A layout never changes, so many tests can share one::

        Layout({"notes/a.txt": "hello\\n", "config.json": {"debug": True}, "out/": None, "~/.rc": ""})

    :param files: the content of each path. A path is relative to the repo, or starts with ``~/`` for the
        private home, and its folders are made for it. The content is ``str`` (written as UTF-8), ``bytes``,
        ``None`` for a folder, whose path ends in ``/``, or plain data for a name that ends in ``.json``,
        ``.jsonl``, ``.yaml`` or ``.yml``. A file that starts with ``#!`` is executable.
    :raises ValueError: for a path that leaves the repo, has ``.git`` in it, is given twice or lies below a
        file, and for data that wouldn't read back the same, such as a tuple or a date.
    :raises TypeError: for plain data under any other name, or if ``files`` isn't a mapping.
    """

    def __init__(self, files: Files | None = None) -> None:
        self._nodes = _merged({}, {} if files is None else _parsed(files))

    @classmethod
    def from_directory(cls, path: StrPath) -> Layout:
        """Return the layout of a folder, with its modes and symlinks and without any ``.git``.

        The folder is read at once, so later changes to it don't reach the layout.

        :param path: the folder. A relative path starts at the working directory.
        :raises NotADirectoryError: if there is no such folder.
        :raises ValueError: if it holds a FIFO, a socket or a device, more than 4 GiB, or more than 200
            levels of folders.
        """
        if not os.path.isdir(path):
            raise NotADirectoryError(
                f"{os.path.abspath(path)} is not a folder. A relative path starts at the working directory; "
                "for one beside the test, use Path(__file__).parent"
            )
        nodes = read_nodes(os.fspath(path), _REPO)
        for key, node in nodes.items():
            if node.kind == "special":
                raise ValueError(
                    f"{key} in {os.fspath(path)} is not a file, a folder or a symlink: remove it"
                )
        return cls._of(nodes)

    def merge(self, files: Files | Layout) -> Layout:
        """Return a copy with these files added. This layout stays as it is.

        Where both give a file as a mapping, the two are joined key by key, at every depth, so an empty
        mapping changes nothing. Any other content replaces the file, and a list replaces a list. To start a
        mapping afresh, use ``without`` first.

        :param files: a mapping such as ``Layout`` takes, or another layout.
        :raises ValueError: as ``Layout`` does, and if a path would lie below a file.
        :raises TypeError: as ``Layout`` does.
        """
        added = files._nodes if isinstance(files, Layout) else _parsed(files)
        return self._of(_merged(self._nodes, added))

    def without(self, *paths: StrPath) -> Layout:
        """Return a copy without these files or folders. This layout stays as it is.

        :param paths: exact paths, not globs. A folder goes with all that is in it.
        :raises ValueError: if one of them isn't in the layout.
        """
        unwanted: set[str] = set()
        for path in paths:
            prefix = _normalised(as_word(path, "without()")) + "/"
            keys = [key for key in self._nodes if f"{key}/".startswith(prefix)]
            if not keys:
                raise ValueError(f"{os.fspath(path)!r} is not in {self!r}")
            unwanted.update(keys)
        return self._of({key: node for key, node in self._nodes.items() if key not in unwanted})

    def __repr__(self) -> str:
        names = [
            key.removeprefix(_REPO) + ("/" if node.kind == "folder" else "")
            for key, node in self._nodes.items()
        ]
        if len(names) > _MOST_SHOWN:
            names = [*names[:_MOST_SHOWN], "..."]
        return f"<Layout of {', '.join(names) or 'nothing'}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and self._nodes == other._nodes

    def __hash__(self) -> int:
        return hash(frozenset(self._nodes))

    @classmethod
    def _of(cls, nodes: dict[str, Node]) -> Layout:
        layout = cls()
        layout._nodes = nodes
        return layout

    @functools.cached_property
    def _plan(self) -> Plan:
        return Plan(self._nodes)


class Plan:
    """A layout in the form in which it is written. It is worked out once, however many sandboxes use it."""

    def __init__(self, nodes: dict[str, Node]) -> None:
        implied_folders = {parent: FOLDER for key in nodes for parent in _parents(key)}
        complete = {**implied_folders, **nodes}
        self.repo = _nodes_in(_REPO, complete)
        self.home = _nodes_in(_HOME, complete)
        self.deepest_in_repo = max(map(len, self.repo), default=0)
        self.deepest_in_home = max(map(len, self.home), default=0)

    @functools.cached_property
    def fingerprints(self) -> dict[str, str]:
        return {name: node.fingerprint() for name, node in self.repo.items() if node.kind != "folder"}

    @functools.cached_property
    def digest(self) -> bytes:
        """Return a hash that is equal for two layouts exactly when git would see the same files."""
        return hashlib.sha256(json.dumps(self.fingerprints).encode()).digest()


def plan_of(layout: Layout) -> Plan:
    """Return the files of a layout in the form in which they are written."""
    return layout._plan


def _nodes_in(area: str, nodes: dict[str, Node]) -> dict[str, Node]:
    """Return the nodes of the repo or of the home, sorted so that a folder comes before what it holds."""
    return {key.removeprefix(area): nodes[key] for key in sorted(nodes) if key.startswith(area)}


def checked_layout(layout: Layout) -> Layout:
    if not isinstance(layout, Layout):
        raise TypeError(f"layout must be a Layout, not a {type(layout).__name__}: write Layout({{...}})")
    return layout


def _parsed(files: Files) -> dict[str, Node]:
    """Turn the mapping that a test gave into nodes, each under its normalised path."""
    if not isinstance(files, Mapping):
        raise TypeError(f"a layout is made from a mapping of paths to contents, not a {type(files).__name__}")
    nodes: dict[str, Node] = {}
    for path, content in files.items():
        name = as_word(path, "a layout's path")
        key = _normalised(name)
        if key in nodes:
            raise ValueError(f"the layout names {name!r} twice, in two spellings: keep one")
        nodes[key] = node_for(name, content)
    return nodes


def _normalised(name: str) -> str:
    """Return the key for a path, which starts with ``./`` or ``~/``. Refuse a path that is unsafe."""
    area = _HOME if name.startswith(_HOME) else _REPO
    parts = [part for part in name.removeprefix(_HOME).split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts:
        raise ValueError(
            f"the layout path {name!r} leaves the repo: use a relative path without '..', or '~/...'"
        )
    if not parts:
        raise ValueError(f"the layout path {name!r} names nothing: give the path of a file or folder")
    if any(part.lower() == ".git" for part in parts):
        raise ValueError(
            f"the layout path {name!r} has .git in it, which could tie the sandbox to a real repository: "
            "use init_git=True, then sandbox.write() for hooks"
        )
    return area + "/".join(parts)


def _parents(key: str) -> list[str]:
    """Return the keys of the folders above this one, apart from the repo or the home itself."""
    start = key.index("/") + 1
    return [key[:index] for index in range(start, len(key)) if key[index] == "/"]


def _merged(old: dict[str, Node], new: dict[str, Node]) -> dict[str, Node]:
    """Lay the new nodes over the old ones. Refuse a result in which a path lies below a file."""
    nodes = {**old, **new}
    for key, node in new.items():
        if node.is_mapping and key in old and old[key].is_mapping:
            nodes[key] = node_for(key, _joined(json.loads(old[key].data), json.loads(node.data)))
    for key in nodes:
        for parent in _parents(key):
            if nodes.get(parent, FOLDER).kind != "folder":
                inner = key.removeprefix(_REPO)
                outer = parent.removeprefix(_REPO)
                raise ValueError(
                    f"the layout has {inner!r}, but {outer!r} is a {nodes[parent].kind}, not a folder: "
                    "drop one of them, with without() if it is inherited"
                )
    return nodes


def _joined(old: Any, new: Any) -> Any:
    """Join two mappings key by key, at every depth. For anything else, the new value wins."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {**old, **{key: _joined(old.get(key), value) for key, value in new.items()}}


EMPTY_LAYOUT = Layout()
