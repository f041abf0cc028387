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
_REPO, _HOME = "./", "~/"


class Layout:
    """An immutable set of files, keyed by their paths in the repo; ``~/`` is the private home."""

    def __init__(self, files: Files | None = None) -> None:
        self._nodes = _merged({}, {} if files is None else _parsed(files))

    @classmethod
    def from_directory(cls, path: StrPath) -> Layout:
        """Read a folder now, with its modes and symlinks and without any ``.git``."""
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
        """Return a copy with these files added. Mappings are joined key by key; other content replaces."""
        return self._of(_merged(self._nodes, files._nodes if isinstance(files, Layout) else _parsed(files)))

    def without(self, *paths: StrPath) -> Layout:
        """Return a copy without these files, or these folders and all that is in them."""
        unwanted = tuple(_normalised(as_word(path, "without()")) + "/" for path in paths)
        for path, prefix in zip(paths, unwanted, strict=True):
            if not any(f"{key}/".startswith(prefix) for key in self._nodes):
                raise ValueError(f"{os.fspath(path)!r} is not in {self!r}")
        return self._of(
            {key: node for key, node in self._nodes.items() if not f"{key}/".startswith(unwanted)}
        )

    def __repr__(self) -> str:
        names = [key.removeprefix(_REPO) + "/" * (e.kind == "folder") for key, e in self._nodes.items()]
        return f"<Layout of {', '.join(names[:20]) or 'nothing'}{', ...' * (len(names) > 20)}>"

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
    """What is worked out once for a layout, however many sandboxes use it."""

    def __init__(self, nodes: dict[str, Node]) -> None:
        complete = {**{parent: FOLDER for key in nodes for parent in _parents(key)}, **nodes}
        self.repo, self.home = (
            {key[2:]: complete[key] for key in sorted(complete) if key.startswith(area)}
            for area in (_REPO, _HOME)
        )
        self.deepest_in_repo = max(map(len, self.repo), default=0)
        self.deepest_in_home = max(map(len, self.home), default=0)

    @functools.cached_property
    def fingerprints(self) -> dict[str, str]:
        return {name: node.fingerprint() for name, node in self.repo.items() if node.kind != "folder"}

    @functools.cached_property
    def digest(self) -> bytes:
        """Equal for two layouts exactly when git would see the same files."""
        return hashlib.sha256(json.dumps(self.fingerprints).encode()).digest()


def checked_layout(layout: Layout) -> Layout:
    if not isinstance(layout, Layout):
        raise TypeError(f"layout must be a Layout, not a {type(layout).__name__}: write Layout({{...}})")
    return layout


def _parsed(files: Files) -> dict[str, Node]:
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
    return [key[:index] for index in range(2, len(key)) if key[index] == "/"]


def _merged(old: dict[str, Node], new: dict[str, Node]) -> dict[str, Node]:
    nodes = {**old, **new}
    for key, node in new.items():
        if node.is_mapping and key in old and old[key].is_mapping:
            nodes[key] = node_for(key, _joined(json.loads(old[key].data), json.loads(node.data)))
    for key in nodes:
        for parent in _parents(key):
            if nodes.get(parent, FOLDER).kind != "folder":
                inner, outer = key.removeprefix(_REPO), parent.removeprefix(_REPO)
                raise ValueError(
                    f"the layout has {inner!r}, but {outer!r} is a {nodes[parent].kind}, not a folder: "
                    "drop one of them, with without() if it is inherited"
                )
    return nodes


def _joined(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {**old, **{key: _joined(old.get(key), value) for key, value in new.items()}}


EMPTY_LAYOUT = Layout()
