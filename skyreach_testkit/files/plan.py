"""A layout's nodes in the form in which they are written. Each has a key, such as ``./a/b`` or ``~/.rc``."""

from __future__ import annotations

import functools
import hashlib
import json
import stat
from collections.abc import Mapping

from ..system.files import kept_mode
from .nodes import FOLDER, Node

# Every key starts with one of these, so that a folder named "~" can exist in the repo.
REPO = "./"
HOME = "~/"


class Plan:
    """What a sandbox starts with. It is worked out once, however many sandboxes use it."""

    def __init__(self, nodes: dict[str, Node]) -> None:
        """``nodes`` is what ``with_parents`` returns."""
        self.nodes = nodes
        self.repo = _nodes_in(REPO, nodes)
        self.home = _nodes_in(HOME, nodes)
        self.deepest_in_repo = max(map(len, self.repo), default=0)
        self.deepest_in_home = max(map(len, self.home), default=0)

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
        return {name: node.fingerprint() for name, node in self._scanned.items()}

    @functools.cached_property
    def modes(self) -> dict[str, int]:
        """The permission bits of each file among those. A link has none."""
        return {name: kept_mode(node.mode) for name, node in self._scanned.items() if node.kind == "file"}

    @functools.cached_property
    def digest(self) -> bytes:
        """Return a hash that is equal for two layouts only when git would see the same files."""
        files = {
            name: (node.fingerprint(), node.mode & stat.S_IXUSR)  # A fingerprint from Windows lacks that bit.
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


def _nodes_in(area: str, nodes: dict[str, Node]) -> dict[str, Node]:
    return {key.removeprefix(area): node for key, node in nodes.items() if key.startswith(area)}
