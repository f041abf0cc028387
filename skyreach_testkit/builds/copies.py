"""``Layout.from_build``: reads a finished build once, and works out what each copy of it holds.

The build is held in memory, so nothing that happens to its folders later can reach a test.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import stat
import weakref
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace

from ..environment.home import KIT_FOLDERS
from ..files.layout import Layout, applied_to
from ..files.nodes import HOME, REPO, Node, Plan, read_tree, shown
from ..git.seed import REFRESH, Entry, Index, PrivateGit
from ..storage.paths import REPO_NAME, SHARED_MEMORY, SandboxPaths
from ..system import files, slashed
from ..text.arguments import MOST_COMPARED
from ..text.display import first_few, indented, one_line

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

    def template(self, layout: Layout) -> Template:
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


# Finds a build's folders in its own files, and puts a copy's in their place.
#
# A folder has many spellings: real, through a link, relative, or escaped for JSON or a URL. But each of them
# has the build's name or its short name in it, and no other sandbox has those.

# Text in any 8-bit encoding lacks these. A binary format may store a length, which a new path would falsify.
_has_control_byte = re.compile(rb"[\x00-\x06\x0e-\x19\x1c-\x1f]").search
# How this system's programs write the separator in a path, also in JSON.
_SEPARATORS = dict.fromkeys(("/", slashed.native("/"), json.dumps(slashed.native("/"))[1:-1]))
_SLASH = rb"\\*/|%2[Ff]" + (rb"|\\+|%5[Cc]" if "\\" in _SEPARATORS else b"")


class Relocation:
    """The names by which one build's files may know its folders."""

    def __init__(self, build: SandboxPaths) -> None:
        self._build = build
        self._name = build.name.encode()
        self._short_name = build.short_name.encode()
        # UTF-16 has zeros, so it counts as binary. Without the last byte, this fits both byte orders.
        self._in_utf_16 = build.name.encode("utf-16-le")[:-1]
        self._with_suite = re.compile(re.escape(build.suite.encode()) + b"(%s)" % _SLASH + self._name)
        self._in_a_path = re.compile(b"(%s)(%s|%s)" % (_SLASH, self._name, self._short_name))

    def has_name(self, node: Node) -> bool:
        return self._name in node.data or self._in_utf_16 in node.data or self.has_short_name(node)

    def has_short_name(self, node: Node) -> bool:
        return self._short_name in node.data

    def has_path(self, node: Node) -> bool:
        """Tell whether the name is part of a path. Alone, as a package's name, it leads nowhere."""
        return self._in_utf_16 in node.data or self._in_a_path.search(node.data) is not None

    def anchored(self, key: str, link: Node) -> Node:
        """Make a relative link to another build absolute. Builds lie side by side, and a copy doesn't."""
        build = self._build
        folder = os.path.dirname((build.home if key.startswith(HOME) else build.repo) + key[1:])
        target = slashed.normpath(os.path.join(folder, os.fsdecode(link.data)))
        neighbour = slashed.relpath(target, build.suite_folder).partition("/")[0]
        if REPO_NAME.match(neighbour) and not neighbour.startswith(build.name):
            return replace(link, data=os.fsencode(target))
        return link

    def moved(self, node: Node, copy: SandboxPaths) -> Node:
        """Return a link or a text file that names the copy wherever this one names the build."""
        data = node.data
        if node.kind == "link" and not data.startswith(os.fsencode(f"{SHARED_MEMORY}/") + self._short_name):
            # The short link goes when a sandbox ends, and a link should still work in one that is kept.
            _, short_name, rest = data.partition(b"/" + self._short_name)
            data = os.fsencode(copy.companion) + rest if short_name else data
        # The copy may be in another base. The longer spelling comes first, since it may end in the other.
        repos = {slashed.realpath(self._build.repo): slashed.realpath(copy.repo), self._build.repo: copy.repo}
        for repo in sorted(repos, key=len, reverse=True):
            for separator in _SEPARATORS:
                old, new = (os.fsencode(path.replace("/", separator)) for path in (repo, repos[repo]))
                data = data.replace(old, new)
        data = self._with_suite.sub(lambda match: copy.suite.encode() + match[1] + copy.name.encode(), data)
        data = data.replace(self._name, copy.name.encode())
        return replace(node, data=data.replace(self._short_name, copy.short_name.encode()))


def is_binary(node: Node) -> bool:
    return node.kind == "file" and _has_control_byte(node.data) is not None


# Keeps the repositories in a copied tree as clean as they were. Only on Windows does that take git.

_SHARED = "sharedindex."  # And a checksum: the larger part of a split index.


class Indexes:
    """Every index in a tree, whatever its repository is called and wherever its work tree is."""

    def __init__(self, nodes: Mapping[str, Node], statuses: Mapping[str, os.stat_result]) -> None:
        self._nodes = nodes
        self._statuses = statuses
        self._by_inode: dict[int, list[str]] = defaultdict(list)
        for key, status in statuses.items():
            self._by_inode[status.st_ino & 0xFFFFFFFF].append(key)
        self._indexes: dict[str, Index] = {}
        for key, node in nodes.items():
            folder, _, name = key.rpartition("/")
            if (name == "index" or name.startswith(_SHARED)) and f"{folder}/HEAD" in nodes:
                with contextlib.suppress(ValueError):  # A damaged one is copied as it is.
                    self._indexes[key] = Index(node.data)
        self._clean = {key: self._clean_files(key) for key in self._indexes}

    def keys(self) -> set[str]:
        return set(self._indexes)

    def tracked(self) -> set[str]:
        """Return the keys of the files that a repository tracks and finds unchanged."""
        return {key for files in self._clean.values() for key in files.values()}

    def for_copy(self, copied: Mapping[str, Node], path_of: Callable[[str], str]) -> dict[str, Node]:
        """Return the indexes for a copy that is on disk but for them. Some of its files may differ."""
        made = {}
        checksums: dict[bytes, bytes] = {}
        # Reversed, so that a shared part comes before the index that names it.
        for key in sorted(self._indexes.keys() & copied.keys(), reverse=True):
            index = self._indexes[key]
            files = {
                entry: path_of(file)
                for entry, file in self._clean[key].items()
                if file in copied and copied[file].data == self._nodes[file].data
            }
            data = index.moved(files, checksums)
            # It keeps its time, by which git knows which files were too new for their times to be trusted.
            node = replace(copied[key], data=data)
            if key.endswith(_SHARED + index.checksum.hex()):
                checksums[index.checksum] = data[-len(index.checksum) :]
                key = key.removesuffix(index.checksum.hex()) + checksums[index.checksum].hex()
            made[key] = node
        return made

    def refresh(self, copied: Mapping[str, Node], path_of: Callable[[str], str], git: PrivateGit) -> None:
        """Have git fill in the indexes of a copy that is on disk. One that git refuses stays blank."""
        for key in self._indexes.keys() & copied.keys():
            folder, _, name = key.rpartition("/")
            if name == "index":
                # Git starts in the work tree, unless the repository's configuration names one.
                dot_git = path_of(folder)
                if pointer := copied.get(f"{folder}/gitdir"):  # A linked work tree's.
                    dot_git = os.path.join(dot_git, os.fsdecode(pointer.data.strip()))
                if os.path.isdir(work_tree := os.path.dirname(dot_git)):
                    options = (f"--git-dir={path_of(folder)}", "-c", "core.fsmonitor=")
                    git.run(work_tree, *options, *REFRESH, check=False)

    def _clean_files(self, key: str) -> dict[Entry, str]:
        """Return the key of the file for each entry of an index whose file is unchanged."""
        index = self._indexes[key]
        folder = key.removesuffix("/" + key.rpartition("/")[2])
        work_trees = [folder.removesuffix(".git")] if folder.endswith("/.git") else [HOME, REPO]
        files = {}
        for entry in index.entries:
            for file in self._candidates(entry, work_trees):
                # The content isn't enough, since a filter or a conversion of line ends may have changed it.
                was_seen = entry.was_made_from(self._statuses[file])
                if was_seen or index.has_content(entry, self._nodes[file].data):
                    files[entry] = file
                    break
        return files

    def _candidates(self, entry: Entry, work_trees: list[str]) -> list[str]:
        """Return the keys of the files that an entry may stand for, the likeliest first."""
        usual = [tree + entry.path for tree in work_trees if tree + entry.path in self._nodes]
        # The inode finds a file in any work tree, even one that only a command line names. With hard links
        # it finds several. An entry of a split index may have no path.
        ending = f"/{entry.path}" if entry.path else ""
        by_inode = [key for key in self._by_inode.get(entry.status.inode, ()) if key.endswith(ending)]
        return sorted(by_inode, key=lambda key: key not in usual) + usual
