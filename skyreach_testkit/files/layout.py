"""The files that a sandbox starts with."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from ..system import files, slashed
from ..text.arguments import StrPath, as_word
from ..text.display import brief
from .nodes import (
    FOLDER,
    HOME,
    REPO,
    Node,
    Plan,
    checked_mode,
    node_for,
    parent_keys,
    read_nodes,
    shown,
    with_parents,
)

Files: TypeAlias = Mapping[str, object] | Mapping[os.PathLike[str], object] | Mapping[StrPath, object]
Modes: TypeAlias = Mapping[str, int] | Mapping[os.PathLike[str], int] | Mapping[StrPath, int]
Links: TypeAlias = Mapping[str, StrPath] | Mapping[os.PathLike[str], StrPath] | Mapping[StrPath, StrPath]
# It is given a Sandbox, which this layer doesn't know.
BuildFunction: TypeAlias = Callable[[Any], object]

_MOST_SHOWN = 20


# A ``merge`` or a ``without`` that waits for a build: a function of the nodes, and its other argument.
_Step: TypeAlias = tuple[Callable[[dict[str, Node], Any], dict[str, Node]], Any]


class Layout:
    """The files that a sandbox starts with. A layout never changes, so many tests can share one::

        Layout({"notes/a.txt": "hello\\n", "config.json": {"debug": True}, "out/": None, "~/.rc": ""})

    :param files: the content of each path. A path is relative to the repo, or starts with ``~/`` for the
        private home, and its folders are made for it. The content is ``str`` (written as UTF-8), ``bytes``,
        ``None`` for a folder, whose path ends in ``/``, or plain data for a name that ends in ``.json``,
        ``.jsonl``, ``.yaml`` or ``.yml``. A file that starts with ``#!`` is executable.
    :param modes: the mode of a file or folder of the layout, or of a folder above one, as in
        ``{"~/.gnupg": 0o700}``. The umask doesn't apply to it.
    :param links: the target of each symlink, which needn't exist. As for ``ln -s``, a relative target starts
        at the link's folder. One that starts with ``~/`` is in the private home.
    :raises ValueError: for a path that leaves the repo, has ``.git`` in it, is given twice or lies below a
        file or a link; for data that wouldn't read back the same, such as a tuple or a date; and for the
        mode of a link, or of a path that the layout lacks. On Windows, also for a name that it reserves,
        and for two names that differ only in case. Elsewhere, if the file system ignores case, those are
        refused when a sandbox opens.
    :raises TypeError: for plain data under any other name, or if an argument isn't a mapping.
    """

    def __init__(
        self, files: Files | None = None, *, modes: Modes | None = None, links: Links | None = None
    ) -> None:
        nodes = {} if files is None else _parsed(files)
        if links is not None:
            _add_links(nodes, links)
        if modes is not None:
            _add_modes(nodes, modes)
        self._nodes = _merged({}, nodes)
        # A layout that comes from a build has no nodes of its own, only these two.
        self._function: BuildFunction | None = None
        self._steps: tuple[_Step, ...] = ()

    @classmethod
    def from_build(cls, function: BuildFunction) -> Layout:
        """Return the layout of the repo and the home as a function leaves them.

        The function runs once, when the first sandbox needs it, and by the rules of ``build_once``. Each
        sandbox gets a writable copy, with ``.git``, modes, times, symlinks and empty folders. A symlink or a
        text file that names the build's folders names the copy's instead. A binary file that names them
        gets a ``SandboxWarning``. With ``init_git``, a repository that the function made is kept as it is.

        :param function: is given an empty ``Sandbox``. Define it once, since it also identifies the build.
        :raises TypeError: if it can't be called.
        """
        if not callable(function):
            raise TypeError(f"from_build takes a function that is given a Sandbox, not {brief(function)}")
        layout = cls()
        layout._function = function
        return layout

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
        nodes = read_nodes(os.fspath(path), REPO)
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
        mapping afresh, use ``without`` first. A mode from ``modes`` or from a build stays, unless the other
        layout gives one.

        :param files: a mapping such as ``Layout`` takes, or another layout.
        :raises ValueError: as ``Layout`` does, if a path would lie below a file, and if both layouts come
            from builds. A clash with a build's files is found when a sandbox opens.
        :raises TypeError: as ``Layout`` does.
        """
        if isinstance(files, Layout) and files._function is not None:
            if self._function is not None:
                raise ValueError(
                    "two layouts from builds can't be merged: "
                    "give from_build one function that calls both of theirs"
                )
            return files._then((_merged_under, self._nodes))
        added = files._nodes if isinstance(files, Layout) else _parsed(files)
        if self._function is not None:
            return self._then((_merged, _merged({}, added)))
        return self._of(_merged(self._nodes, added))

    def without(self, *paths: StrPath) -> Layout:
        """Return a copy without these files or folders. This layout stays as it is.

        :param paths: exact paths, not globs. A folder goes with all that is in it.
        :raises ValueError: if one of them isn't in the layout. For a layout from a build, that is found
            when a sandbox opens.
        """
        keys = [_key(slashed.of(as_word(path, "without()"))) for path in paths]
        if self._function is not None:
            return self._then((_without, sorted(keys)))
        return self._of(_without(self._nodes, keys))

    def __repr__(self) -> str:
        if self._function is None:
            return _described(self._nodes)
        name = getattr(self._function, "__name__", "build")
        return f"<Layout from the build {name!r}{', with changes' if self._steps else ''}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and self._parts() == other._parts()

    def __hash__(self) -> int:
        return hash((frozenset(self._nodes), self._function))

    def _parts(self) -> tuple[object, ...]:
        return self._nodes, self._function, self._steps

    @classmethod
    def _of(cls, nodes: dict[str, Node]) -> Layout:
        layout = cls()
        layout._nodes = nodes
        return layout

    def _then(self, step: _Step) -> Layout:
        layout = type(self)()
        layout._function = self._function
        layout._steps = (*self._steps, step)
        return layout

    @functools.cached_property
    def _plan(self) -> Plan:
        return Plan(with_parents(self._nodes))


def plan_of(layout: Layout) -> Plan:
    """Return the files of a layout in the form in which they are written. A build's are not among them."""
    return layout._plan


def build_function_of(layout: Layout) -> BuildFunction | None:
    return layout._function


def applied_to(layout: Layout, nodes: dict[str, Node]) -> dict[str, Node]:
    """Return the nodes of a layout from a build, given the nodes that the build made."""
    for change, argument in layout._steps:
        nodes = change(nodes, argument)
    return with_parents(nodes)


def checked_layout(layout: Layout) -> Layout:
    if not isinstance(layout, Layout):
        raise TypeError(f"layout must be a Layout, not a {type(layout).__name__}: write Layout({{...}})")
    return layout


def _described(nodes: dict[str, Node]) -> str:
    # The inside of a build's .git would crowd out the names that tell layouts apart.
    keys = [key for key in nodes if "/.git/" not in key]
    names = [shown(key) + ("/" if nodes[key].kind == "folder" else "") for key in keys[:_MOST_SHOWN]]
    if len(keys) > _MOST_SHOWN:
        names.append("...")
    return f"<Layout of {', '.join(names) or 'nothing'}>"


def _entries(given: Mapping[Any, object], expectation: str) -> dict[str, tuple[str, Any]]:
    """Return each path as the test spelled it, with its value, under the path's key."""
    if not isinstance(given, Mapping):
        raise TypeError(f"{expectation}, not a {type(given).__name__}")
    entries = {}
    for path, value in given.items():
        name = slashed.of(as_word(path, "a layout's path"))
        key = _key(name)
        if ".git" in key.lower().split("/"):
            raise ValueError(
                f"the layout path {name!r} has .git in it, which could tie the sandbox to a real repository: "
                "use init_git=True, then sandbox.write() for hooks"
            )
        if key in entries:
            raise ValueError(f"the layout names {name!r} twice, in two spellings: keep one")
        entries[key] = (name, value)
    return entries


def _parsed(files: Files) -> dict[str, Node]:
    """Turn the mapping that a test gave into nodes, each under its key."""
    entries = _entries(files, "a layout is made from a mapping of paths to contents")
    return {key: node_for(name, content) for key, (name, content) in entries.items()}


def _add_links(nodes: dict[str, Node], links: Links) -> None:
    for key, (name, given) in _entries(links, "links must be a mapping of paths to targets").items():
        target = slashed.of(as_word(given, f"the target of the link {name!r}"))
        if key in nodes:
            raise ValueError(f"the layout has {name!r} both in its files and in its links: keep one")
        if not target:
            raise ValueError(f"the target of the link {name!r} is empty: give a path, such as '.'")
        nodes[key] = Node("link", os.fsencode(target), starts_at_home=f"{target}/".startswith(HOME))


def _add_modes(nodes: dict[str, Node], modes: Modes) -> None:
    complete = with_parents(nodes)
    for key, (name, mode) in _entries(modes, "modes must be a mapping of paths to modes").items():
        if key not in complete:
            raise ValueError(
                f"modes names {name!r}, which is neither in this layout's files nor a folder above one: "
                f"add it to them, as {name.rstrip('/') + '/'!r}: None if it is a folder"
            )
        if complete[key].kind == "link":
            raise ValueError(f"{name!r} is a link, which has no mode of its own: give its target the mode")
        nodes[key] = replace(complete[key], exact_mode=checked_mode(mode, name), keeps_mode=True)


def _key(name: str) -> str:
    """Return the key for a path, which starts with ``./`` or ``~/``. Refuse a path that leads elsewhere."""
    area = HOME if name.startswith(HOME) else REPO
    parts = [part for part in name.removeprefix(HOME).split("/") if part not in ("", ".")]
    if slashed.isabs(name) or ".." in parts:
        raise ValueError(
            f"the layout path {name!r} leaves the repo: use a relative path without '..', or '~/...'"
        )
    if not parts:
        raise ValueError(f"the layout path {name!r} names nothing: give the path of a file or folder")
    files.check_name(name)
    return area + "/".join(parts)


def _without(nodes: dict[str, Node], keys: list[str]) -> dict[str, Node]:
    """Return the nodes without those at or below the keys. Refuse a key that removes nothing."""
    for key in keys:
        if not any(f"{each}/".startswith(f"{key}/") for each in nodes):
            raise ValueError(f"{shown(key)!r} is not in {_described(nodes)}")
    unwanted = tuple(f"{key}/" for key in keys)
    return {key: node for key, node in nodes.items() if not f"{key}/".startswith(unwanted)}


def _merged(old: dict[str, Node], new: dict[str, Node]) -> dict[str, Node]:
    """Lay the new nodes over the old ones. Refuse a result in which a path lies below a file or a link."""
    nodes = {**old, **new}
    for key in new.keys() & old.keys():
        nodes[key] = _laid_over(key, old[key], new[key])
    for key in nodes:
        for parent in parent_keys(key):
            if nodes.get(parent, FOLDER).kind != "folder":
                raise ValueError(
                    f"the layout has {shown(key)!r}, but {shown(parent)!r} is a {nodes[parent].kind}, "
                    "not a folder: drop one of them, with without() if it is inherited"
                )
    files.check_distinct(map(shown, nodes))
    return nodes


def _merged_under(new: dict[str, Node], old: dict[str, Node]) -> dict[str, Node]:
    return _merged(old, new)


def _laid_over(key: str, old: Node, new: Node) -> Node:
    """Return the node for a path that two layouts both have."""
    if old.is_mapping and new.is_mapping:
        new = replace(new, data=node_for(key, _joined(json.loads(old.data), json.loads(new.data))).data)
    if old.keeps_mode and new.exact_mode is None and new.kind == old.kind:
        executable = 0o111 if new.is_script and not old.is_script else 0
        new = replace(new, exact_mode=old.mode | executable, keeps_mode=True)
    return new


def _joined(old: Any, new: Any) -> Any:
    """Join two mappings key by key, at every depth. For anything else, the new value wins."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {**old, **{key: _joined(old.get(key), value) for key, value in new.items()}}


EMPTY_LAYOUT = Layout()
