"""A tree of files in memory: each file, folder or link is a ``Node``, and all of a sandbox's are a ``Plan``.

The sections: making a node from what a test gave, plain data as a file's content, a plan, writing nodes to
disk, and reading them back.
"""

from __future__ import annotations

import errno
import functools
import hashlib
import itertools
import json
import math
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..system import files, slashed
from ..system.writing import write_file
from ..text.arguments import DEEPEST, MOST_COMPARED, readable_limit, too_deep
from ..text.display import brief, one_line, shortened
from .scan import fingerprint
from .tree import read_file, walk

# The key of each node in a plan starts with one of these, so that a folder named "~" can exist in the repo.
REPO = "./"
HOME = "~/"

# JSON allows these raw; YAML refuses them or takes them for line breaks.
_UNSAFE_IN_YAML = "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
_SURROGATE = "[\ud800-\udfff]"
_STRING_OR_BARE_EXPONENT = r'("[^"\\]*(?:\\.[^"\\]*)*")|(?<![\d.])(\d+)e'
_LONGEST_YAML_KEY = 1024


@dataclass(frozen=True)
class Node:
    """A file, a folder or a link, without its name."""

    kind: Literal["file", "folder", "link", "special"]
    data: bytes = b""  # A file's content, or a link's target.
    exact_mode: int | None = None  # Only where the test, or the file on disk, has decided it.
    is_mapping: bool = False  # Made from a mapping, so `merge` can join another to it.
    keeps_mode: bool = False  # The mode stays when `merge` replaces the content.
    starts_at_home: bool = False  # A link whose target is a path in the private home.
    modified_ns: int | None = None  # Only for what a build made.

    @property
    def mode(self) -> int:
        if self.exact_mode is not None:
            return self.exact_mode
        return 0o755 if self.is_script else 0o644

    @property
    def is_script(self) -> bool:
        return self.data.startswith(b"#!")

    @functools.cached_property
    def fingerprint(self) -> str:
        if self.kind == "special":
            return "special:"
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
    return Node("file", _serialize(content, key), is_mapping=isinstance(content, Mapping))


def checked_mode(mode: object, path: str) -> int:
    """Return the mode that a test gave for a path. Refuse anything else than permission bits."""
    if isinstance(mode, bool) or not isinstance(mode, int):
        raise TypeError(f"the mode of {path!r} must be a number such as 0o700, not {brief(mode)}")
    # From 0o1000 to 0o1411 the owner could do next to nothing, so that is a 644 or a 755 without its 0o.
    if not 0 <= mode <= 0o7777 or 0o777 < mode <= 777:
        raise ValueError(
            f"the mode of {path!r} is {mode} ({mode:#o}): give permission bits in octal, such as 0o644"
        )
    return mode


# Plain data for a .json, .jsonl or .yaml file. It is written as JSON that a YAML reader reads the same.


def _serialize(data: object, path: str) -> bytes:
    """Return the data in the format that the suffix of ``path`` names."""
    _, dot, suffix = path.lower().rpartition(".")
    if not dot or suffix not in ("json", "jsonl", "yaml", "yml"):
        raise TypeError(
            f"the content of {path!r} must be str or bytes, not {type(data).__name__}: "
            "plain data is for names that end in .json, .jsonl, .yaml or .yml"
        )
    if suffix == "jsonl" and not isinstance(data, list):
        raise TypeError(f"the content of {path!r} must be a list with one item for each line")
    try:
        plain = _plain(data, path, where="")
        texts = map(_as_json, plain) if suffix == "jsonl" else [_as_json(plain, indent=2)]
        return "".join(f"{text}\n" for text in texts).encode()
    except RecursionError:
        raise ValueError(f"the data for {path!r} contains itself, or is nested too deeply") from None


def _as_json(value: object, indent: int | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    # Without a point, YAML 1.1 reads 1e+20 as a string.
    text = re.sub(_STRING_OR_BARE_EXPONENT, lambda match: match[1] or f"{match[2]}.0e", text)
    if text.isascii() and "\x7f" not in text:
        return text  # The pattern is slow to compile, and the default layout would make each suite pay.
    return re.sub(_UNSAFE_IN_YAML, lambda match: f"\\u{ord(match[0]):04x}", text)


def _plain(value: object, path: str, where: str) -> Any:
    """Return the value with a dict for each mapping. Refuse what wouldn't read back the same.

    ``where`` is the value's position in the data, for messages.
    """
    if isinstance(value, Mapping):
        return {
            _plain_key(key, path, where): _plain(item, path, f"{where}[{key!r}]")
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_plain(item, path, f"{where}[{index}]") for index, item in enumerate(value)]
    is_text = isinstance(value, str) and (value.isascii() or not re.search(_SURROGATE, value))
    if (
        is_text
        or value is None
        or isinstance(value, int)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    raise _refusal(brief(value), path, where, "use dict, list, str, int, a finite float, bool or None")


def _plain_key(key: object, path: str, where: str) -> Any:
    if not isinstance(key, str):
        raise _refusal(f"the key {brief(key)}", path, where, "make the key a string")
    if path.lower().endswith((".yaml", ".yml")) and len(_as_json(key)) > _LONGEST_YAML_KEY:
        raise _refusal(f"the key {brief(key, 40)}", path, where, "YAML allows about 1,000 characters")
    return _plain(key, path, where)


def _refusal(what: str, path: str, where: str, cure: str) -> ValueError:
    return ValueError(
        f"{what} in the data for {path!r}{where and f' at {where}'} would not read back the same: "
        f"{cure}, or give the file's text as a string"
    )


# A layout's nodes in the form in which they are written. Each has a key, such as ./a/b or ~/.rc.


class Plan:
    """What a sandbox starts with. It is worked out once, however many sandboxes use it."""

    def __init__(self, nodes: dict[str, Node]) -> None:
        """``nodes`` is what ``with_parents`` returns."""
        self.nodes = nodes
        self.repo = _nodes_in(REPO, nodes)
        self.home = _nodes_in(HOME, nodes)

    def replacing(self, nodes: Mapping[str, Node]) -> Plan:
        """Return a plan with other nodes for some of the keys."""
        return Plan({**self.nodes, **nodes}) if nodes else self

    @functools.cached_property
    def links_to_home(self) -> dict[str, Node]:
        """The links whose targets are known only once there is a sandbox."""
        return {key: node for key, node in self.nodes.items() if node.starts_at_home}

    @functools.cached_property
    def fingerprints(self) -> dict[str, str]:
        """The fingerprint of each file and link of the repo, as a scan would find them."""
        return {name: node.fingerprint for name, node in self._scanned.items()}

    @functools.cached_property
    def modes(self) -> dict[str, int]:
        """The permission bits of each file among those. A link has none."""
        return {
            name: files.kept_mode(node.mode) for name, node in self._scanned.items() if node.kind == "file"
        }

    @functools.cached_property
    def digest(self) -> bytes:
        """Return a hash that is equal for two layouts only when git would see the same files."""
        files = {
            name: (node.fingerprint, node.mode & stat.S_IXUSR)  # A fingerprint from Windows lacks that bit.
            for name, node in self.repo.items()
            if node.kind != "folder"
        }
        return hashlib.sha256(json.dumps(files).encode()).digest()

    @functools.cached_property
    def _scanned(self) -> dict[str, Node]:
        return {
            name: node
            for name, node in self.repo.items()
            if node.kind != "folder" and "/.git/" not in f"/{name}/"
        }


def with_parents(nodes: dict[str, Node]) -> dict[str, Node]:
    """Return the nodes and the folders above them, sorted so that a folder comes before what it holds."""
    complete = {parent: FOLDER for key in nodes for parent in parent_keys(key)} | nodes
    return {key: complete[key] for key in sorted(complete)}


def parent_keys(key: str) -> list[str]:
    """Return the keys of the folders above this one, apart from the repo or the home itself."""
    parts = key.split("/")
    return ["/".join(parts[:count]) for count in range(2, len(parts))]


def shown(key: str) -> str:
    """Return the path as a test would write it."""
    return key.removeprefix(REPO)


def locate_key(key: str, repo: str, home: str) -> str:
    """Return the path that a key stands for."""
    return (home if key.startswith(HOME) else repo) + key[1:]


def _nodes_in(area: str, nodes: dict[str, Node]) -> dict[str, Node]:
    return {key.removeprefix(area): node for key, node in nodes.items() if key.startswith(area)}


# Writing nodes to disk.


def write_plan(plan: Plan, repo: str, home: str, pause: Callable[[], None]) -> Plan:
    """Fill a new sandbox, and return the plan of what is now on disk. ``pause`` may raise between files."""
    if plan.home or plan.links_to_home:
        os.makedirs(home, 0o700, exist_ok=True)
    links = plan.links_to_home.items()
    plan = plan.replacing({key: Node("link", os.fsencode(home) + link.data[1:]) for key, link in links})
    # The repo was made under the test's umask. The record must have the modes that this gives the files.
    allowed = os.stat(repo).st_mode
    if allowed & 0o755 != 0o755:
        usual = {
            key: node for key, node in plan.nodes.items() if node.kind == "file" and node.exact_mode is None
        }
        plan = plan.replacing(
            {key: replace(node, exact_mode=node.mode & allowed) for key, node in usual.items()}
        )
    _write({locate_key(key, repo, home): node for key, node in plan.nodes.items()}, pause)
    return plan


def write_nodes(root: str, nodes: Mapping[str, Node]) -> None:
    """Fill an empty folder. Every parent must be listed, before what it holds."""
    _write({f"{root}/{name}": node for name, node in nodes.items()})


def _write(nodes: dict[str, Node], pause: Callable[[], None] = lambda: None) -> None:
    """Put each node at its path. ``pause`` is called before each, and may raise."""
    for path, node in nodes.items():
        pause()
        try:
            create_node(path, node)
        except FileExistsError:
            _refuse_twin(path, nodes)
            raise
    for path, node in nodes.items():
        if node.kind == "link":
            files.finish_link(path)
    # Folders come last: filling one changes its time, and needs it to be writable.
    for path, node in reversed(nodes.items()):
        if node.kind == "folder":
            set_mode_and_time(path, node)


def _refuse_twin(path: str, paths: Iterable[str]) -> None:
    """Raise if the file system takes this path for another of those, as that of macOS usually does."""
    for other in itertools.takewhile(lambda other: other != path, paths):
        if os.path.samestat(os.lstat(other), os.lstat(path)):
            folder, name = os.path.split(path)
            raise ValueError(
                f"the layout has both {os.path.basename(other)!r} and {name!r} in {one_line(folder)}. "
                "They differ only in case or in how an accent is encoded, so on this file system they are "
                "the same: spell them alike, or rename one"
            ) from None


def create_node(path: str, node: Node) -> None:
    """Put one node on disk. This fails if anything is at the path, so it never writes through a link."""
    if node.kind == "folder":
        os.mkdir(path)
        return
    if node.kind == "file":
        write_file(path, node.data, node.mode)
    elif node.kind == "link":
        files.make_link(node.data, path)
    else:
        files.make_fifo(path)
    set_mode_and_time(path, node)


def set_mode_and_time(path: str, node: Node) -> None:
    if node.modified_ns is not None:
        files.set_time(path, node.modified_ns)
    if node.exact_mode is not None:
        files.set_mode(path, node.exact_mode)


# Reading nodes from disk.


def read_nodes(root: str, prefix: str = "", most: int = MOST_COMPARED) -> dict[str, Node]:
    """Read everything below a folder but ``.git``, parents first. Refuse more than ``most`` bytes."""
    # A worktree's .git is a file, and commits made in a copy of it would land on the real branch.
    found = read_tree(root, most, skip=lambda _, item: item.name.lower() == ".git")
    return {prefix + name: node for name, node, _ in found}


def read_tree(
    root: str, most: int, skip: Callable[[str, os.DirEntry[str]], bool]
) -> Iterator[tuple[str, Node, os.stat_result]]:
    """Yield the name, the node and the status of all below a folder that isn't skipped, parents first."""
    size = 0
    try:
        for name, item in walk(root, skip=skip, on_error=_reraise):
            status = os.lstat(item.path)
            if files.is_link_entry(item):
                node = Node("link", os.fsencode(slashed.of(os.readlink(item.path))))
            elif item.is_dir():
                if name.count("/") > DEEPEST:
                    raise too_deep(f"the folder {one_line(root)}")
                node = Node("folder", exact_mode=files.permissions(status) & 0o777)
            elif not item.is_file():
                node = Node("special")
            else:
                size += status.st_size
                if size > most:
                    raise ValueError(
                        f"with {one_line(slashed.of(item.path))} its folder has over {readable_limit(most)}, "
                        "the most that the kit reads at once: remove that file first, or give a smaller "
                        "folder"
                    )
                node = _file_node(read_file(item.path, most), status)
            yield name.removesuffix("/"), node, status
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        path = shortened(one_line(error.filename), 300)
        raise ValueError(f"{path} is too long a path for the system: give a folder without it") from None


def _file_node(data: bytes, status: os.stat_result) -> Node:
    """Return the node of a file on disk. Where no bit says so, a script is executable, as in a layout."""
    mode = files.permissions(status) & 0o777
    if not files.HAS_EXECUTABLE_BIT and Node("file", data).is_script:
        mode |= 0o111
    return Node("file", data, exact_mode=mode)


def _reraise(_name: str, error: OSError) -> None:
    raise error
