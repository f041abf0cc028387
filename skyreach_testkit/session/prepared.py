"""``Layout.from_build``: reads a finished build once, and works out what each copy of it holds.

The build is held in memory, so nothing that happens to its folders later can reach a test.
"""

import functools
import os
import stat
import weakref
from collections.abc import Callable
from dataclasses import replace

from ..builds.relocation import Relocation, is_binary
from ..files.layout import Layout, applied_to
from ..files.nodes import Node, read_tree
from ..files.plan import HOME, REPO, Plan, shown
from ..git.copied import Indexes
from ..launch.home import KIT_FOLDERS
from ..storage.sandbox_paths import SandboxPaths
from ..system import files
from ..text.display import first_few, indented, one_line
from ..text.limits import MOST_COMPARED

__unittest = __tracebackhide__ = True

_BINARY = (
    "these binary files name the build's own folders, so in each copy they still lead back to the build. "
    "Have the build use relative paths, or leave them out with without():"
)
_TRACKED = (
    "these files are tracked by git and name the build's own folders. In each copy they name the copy's, so "
    "git sees them as modified. Have the build use relative paths, or keep them out of git:"
)
_MOST_NAMED = 10


class Image:
    """The repo and the home of a finished build."""

    def __init__(self, build: SandboxPaths) -> None:
        self.nodes, statuses = _read(build)
        self.top_folders = {area: self.nodes.pop(area) for area in (REPO, HOME) if area in self.nodes}
        self.relocation = Relocation(build)
        self.indexes = Indexes(self.nodes, statuses)
        self.warned_of: set[str] = set()
        self._templates: weakref.WeakKeyDictionary[Layout, Template] = weakref.WeakKeyDictionary()

    def template(self, layout: Layout) -> "Template":
        template = self._templates.get(layout)
        if template is None:
            template = self._templates[layout] = Template(self, layout)
        return template


@functools.cache
def image_of(build: SandboxPaths) -> Image:
    return Image(build)


class Template:
    """A build with the ``merge`` and ``without`` of one layout applied to it."""

    def __init__(self, image: Image, layout: Layout) -> None:
        self.image = image
        self._to_move: list[str] = []
        self._doubts: dict[str, list[str]] = {_BINARY: [], _TRACKED: []}
        nodes = applied_to(layout, image.nodes)
        for key, node in nodes.items():
            if node.kind == "link" and not node.starts_at_home:
                nodes[key] = image.relocation.anchored(key, node)
        self._sort_out(nodes)
        for key in self._stale_bytecode(nodes):
            del nodes[key]
        # A folder that has gained or lost an entry is newer than the build, as it would be on disk.
        changed = {key.rpartition("/")[0] for key in nodes.keys() ^ image.nodes.keys()}
        for key in changed & nodes.keys():
            nodes[key] = replace(nodes[key], modified_ns=None)
        self.top_folders = {
            area: replace(node, modified_ns=None) if area.rstrip("/") in changed else node
            for area, node in image.top_folders.items()
        }
        self._plan = Plan(nodes)
        self.added = Plan({key: node for key, node in nodes.items() if key not in image.nodes})
        self.names_short_link = any(image.relocation.has_short_name(nodes[key]) for key in self._to_move)

    def plan_for(self, copy: SandboxPaths) -> Plan:
        """Return what the copy starts with. Git's indexes are still the build's."""
        nodes = self._plan.nodes
        return self._plan.replacing(
            {key: self.image.relocation.moved(nodes[key], copy) for key in self._to_move}
        )

    def warn(self, name: str, warn: Callable[[str], None], *, again: bool) -> None:
        """Warn of the files that a copy can't get right. Each is named once, unless ``again``."""
        for doubt, keys in self._doubts.items():
            if news := [key for key in keys if again or key not in self.image.warned_of]:
                files = indented(first_few([one_line(shown(key)) for key in news], _MOST_NAMED))
                warn(f"in the layout from the build {name!r}, {doubt}\n{files}")
                # Not if the warning was raised, or a test's verdict would depend on which tests ran before.
                self.image.warned_of.update(news)

    def _sort_out(self, nodes: dict[str, Node]) -> None:
        """Note which of the files that have the build's name are to be changed, and which get a warning."""
        relocation = self.image.relocation
        tracked = self.image.indexes.tracked()
        indexes = self.image.indexes.keys()
        for key, node in nodes.items():
            if key in indexes or not relocation.has_name(node):
                continue
            if is_binary(node):
                # Python corrects the path in bytecode when it loads it.
                if relocation.has_path(node) and not key.endswith(".pyc"):
                    self._doubts[_BINARY].append(key)
            elif key not in tracked:
                self._to_move.append(key)
            elif relocation.has_path(node):
                self._to_move.append(key)
                self._doubts[_TRACKED].append(key)

    def _stale_bytecode(self, nodes: dict[str, Node]) -> list[str]:
        """Return the bytecode of the sources that are changed. They keep their time, and maybe their size."""
        sources = set(self._to_move)
        stale = []
        for key in nodes:
            folder, is_bytecode, name = key.rpartition("/__pycache__/")
            if is_bytecode and name.endswith(".pyc") and f"{folder}/{name.partition('.')[0]}.py" in sources:
                stale.append(key)
        return stale


def _read(build: SandboxPaths) -> tuple[dict[str, Node], dict[str, os.stat_result]]:
    """Return the node and the status for each key. The repo and the home themselves are among the nodes."""
    nodes = {}
    statuses = {}
    for area, root in ((REPO, build.repo), (HOME, build.home)):
        if area == HOME and not os.path.lexists(root):
            continue
        if files.is_link(root) or not os.path.isdir(root):
            raise ValueError(
                f"the build removed or replaced its own folder {one_line(root)}, so there is nothing to "
                "copy: have its function work inside that folder"
            )
        nodes[area] = _as_built(Node("folder"), os.stat(root))
        try:
            for name, node, status in read_tree(root, MOST_COMPARED, skip=lambda name, item: False):
                # A socket is dead without its server, which ended with the build.
                if node.kind != "special" or stat.S_ISFIFO(status.st_mode):
                    nodes[area + name] = _as_built(node, status)
                    statuses[area + name] = status
        except PermissionError as error:
            raise ValueError(
                f"the build left {one_line(error.filename)} unreadable, so it can't be copied: leave it "
                "readable there, and give it its mode with .merge(Layout(..., modes=...))"
            ) from None
    _drop_unused_kit_folders(nodes)
    return nodes, statuses


def _as_built(node: Node, status: os.stat_result) -> Node:
    # Where no bit marks a script as executable, only the node does.
    mode = None if node.kind == "link" else files.permissions(status) | (node.exact_mode or 0)
    return replace(node, exact_mode=mode, keeps_mode=mode is not None, modified_ns=status.st_mtime_ns)


def _drop_unused_kit_folders(nodes: dict[str, Node]) -> None:
    """Leave out the empty folders that the kit made for the build's first command.

    It makes them for a copy's first command too, and then knows to keep them out of snapshots.
    """
    folders = [HOME + name for name in reversed(KIT_FOLDERS)]
    if all(key in nodes for key in folders):
        for key in folders:
            is_as_made = nodes[key].kind == "folder" and nodes[key].mode == 0o755
            if is_as_made and not any(other.startswith(f"{key}/") for other in nodes):
                del nodes[key]
