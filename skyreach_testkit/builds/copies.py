"""``Layout.from_build``: reads a finished build once, and gives each sandbox a copy of it.

An ``Image`` holds the build in memory, so nothing that happens to its folders later can reach a test. A
``Template`` is an image with one layout's changes, and writes the copies. The last two sections have what
differs in each copy: the paths that name the build, and git's indexes.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import stat
import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from ..files.layout import Layout, applied_to
from ..files.nodes import HOME, REPO, Node, Plan, locate_key, read_tree, set_mode_and_time, shown, write_plan
from ..files.scan import fingerprint
from ..files.tree import read_file
from ..git.seed import REFRESH, PrivateGit
from ..storage.paths import REPO_NAME, SHARED_MEMORY, SandboxPaths
from ..system import files, slashed
from ..text.arguments import MOST_COMPARED
from ..text.display import first_few, indented, one_line
from .finished import Build

_BINARY = (
    "these binary files name the build's own folders, so in each copy they still lead back to the build. "
    "Have the build use relative paths, or leave them out with without():"
)
_TRACKED = (
    "these files are tracked by git and name the build's own folders. In each copy they name the copy's, so "
    "git sees them as modified. Have the build use relative paths, or keep them out of git:"
)
_MOST_NAMED = 10

_images: dict[Build, Image] = {}


def template_for(layout: Layout, build: Build, project: str) -> Template:
    """Return the template of a layout, given the build that its function made."""
    if build not in _images:
        _images[build] = Image(build.paths, project)
    templates = _images[build].templates
    if layout not in templates:
        templates[layout] = Template(build, _images[build], layout)
    return templates[layout]


class Image:
    """The repo and the home of a finished build."""

    def __init__(self, build: SandboxPaths, project: str) -> None:
        self.nodes = _read(build)
        self.top_folders = {area: self.nodes.pop(area) for area in (REPO, HOME) if area in self.nodes}
        self.relocation = Relocation(build)
        self.repositories = _repositories(build, self.nodes, project)
        self.warned_of: set[str] = set()
        self.templates: weakref.WeakKeyDictionary[Layout, Template] = weakref.WeakKeyDictionary()


class Template:
    """A build with the ``merge`` and ``without`` of one layout applied to it."""

    def __init__(self, build: Build, image: Image, layout: Layout) -> None:
        self.build = build
        self._image = image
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
        self._top_folders = {
            area: replace(node, modified_ns=None) if area.rstrip("/") in changed else node
            for area, node in image.top_folders.items()
        }
        self._plan = Plan(nodes)
        self.added = Plan({key: node for key, node in nodes.items() if key not in image.nodes})

    def write(self, copy: SandboxPaths, pause: Callable[[], None]) -> Plan:
        """Write a copy's files, and return their plan. ``finish`` must follow."""
        relocation, nodes = self._image.relocation, self._plan.nodes
        if HOME in self._top_folders:
            os.mkdir(copy.home, 0o700)
        plan = self._plan.replacing({key: relocation.moved(nodes[key], copy) for key in self._to_move})
        if any(relocation.has_short_name(nodes[key]) for key in self._to_move):
            os.mkdir(copy.tmp, 0o700)
            copy.make_short_link()
        return write_plan(plan, copy.repo, copy.home, pause)

    def finish(self, copy: SandboxPaths, run_git: Callable[[list[str]], object]) -> dict[str, str]:
        """Have git refresh a copy's indexes, and give its top folders their modes and times.

        ``run_git`` must run it as a command of the copy's, since it may start the build's filters. Return the
        new fingerprint of each index that a scan of the repo would find.
        """
        nodes = self._plan.nodes
        path_of = functools.partial(locate_key, repo=copy.repo, home=copy.home)
        fingerprints = {}
        for git_folder, work_tree, _ in self._image.repositories:
            index = f"{git_folder}/index"
            if index in nodes and nodes[index].kind == "file":
                run_git([*_options(path_of(git_folder), path_of(work_tree)), *REFRESH])
                # By the index's time, git knows which files were too new for their times to be trusted.
                for key in (index, git_folder):
                    set_mode_and_time(path_of(key), nodes[key])
                if shown(index) in self._plan.fingerprints:
                    data = read_file(path_of(index))
                    fingerprints[shown(index)] = fingerprint(data, is_link=False, mode=nodes[index].mode)
        for area, node in self._top_folders.items():
            set_mode_and_time(path_of(area), node)
        return fingerprints

    def warn(self, name: str, warn: Callable[[str], None], *, again: bool) -> None:
        """Warn of the files that a copy can't get right. Each is named once, unless ``again``."""
        for doubt, keys in self._doubts.items():
            if news := [key for key in keys if again or key not in self._image.warned_of]:
                files = indented(first_few([one_line(shown(key)) for key in news], _MOST_NAMED))
                warn(f"in the layout from the build {name!r}, {doubt}\n{files}")
                # Not if the warning was raised, or a test's verdict would depend on which tests ran before.
                self._image.warned_of.update(news)

    def _sort_out(self, nodes: dict[str, Node]) -> None:
        """Note which of the files that have the build's name are to be changed, and which get a warning."""
        relocation = self._image.relocation
        tracked = {key for repository in self._image.repositories for key in repository.tracked}
        for key, node in nodes.items():
            if _is_index(key, nodes) or not relocation.has_name(node):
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
        """Return the build's bytecode of the sources that differ in a copy.

        Python would trust it if a source has kept its size, and its time to the second.
        """
        built = self._image.nodes
        sources = {key for key, node in nodes.items() if node is not built.get(key)}.union(self._to_move)
        stale = []
        for key in [key for key, node in nodes.items() if key.endswith(".pyc") and node is built.get(key)]:
            folder, is_bytecode, name = key.rpartition("/__pycache__/")
            if is_bytecode and f"{folder}/{name.partition('.')[0]}.py" in sources:
                stale.append(key)
        return stale


def _read(build: SandboxPaths) -> dict[str, Node]:
    """Return the node for each key. The repo and the home themselves are among the nodes."""
    nodes = {}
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
        except PermissionError as error:
            raise ValueError(
                f"the build left {one_line(error.filename)} unreadable, so it can't be copied: leave it "
                "readable there, and give it its mode with .merge(Layout(..., modes=...))"
            ) from None
    return nodes


def _as_built(node: Node, status: os.stat_result) -> Node:
    # Where no bit marks a script as executable, only the node does.
    mode = None if node.kind == "link" else files.permissions(status) | (node.exact_mode or 0)
    return replace(node, exact_mode=mode, keeps_mode=mode is not None, modified_ns=status.st_mtime_ns)


# Paths that name the build. In each copy they must name the copy.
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
        folder = os.path.dirname(locate_key(key, build.repo, build.home))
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


# Git's indexes. For each file an index has the inode and the times at which git last saw it. In a copy those
# are wrong, and until git refreshes them, `git diff-index` reports every file as changed.


class _Repository(NamedTuple):
    """A git folder of the build that has an index. Each field holds keys."""

    git_folder: str
    work_tree: str  # It ends with a slash.
    tracked: list[str]


def _is_index(key: str, nodes: Mapping[str, Node]) -> bool:
    """Tell whether this is a repository's index, or the larger part of a split one."""
    folder, _, name = key.rpartition("/")
    return (name == "index" or name.startswith("sharedindex.")) and f"{folder}/HEAD" in nodes


def _repositories(build: SandboxPaths, nodes: dict[str, Node], project: str) -> list[_Repository]:
    """Find the build's repositories, whatever they are called and wherever their work trees are."""
    path_of = functools.partial(locate_key, repo=build.repo, home=build.home)
    work_trees = {}
    for tree in [key.removesuffix(".git") for key in nodes if key.endswith("/.git")]:
        # A .git that is a file or a link names the git folder.
        target = os.fsdecode(nodes[f"{tree}.git"].data.removeprefix(b"gitdir:").strip()) or ".git"
        work_trees[slashed.realpath(slashed.join(path_of(tree), target))] = tree
    found = []
    for folder in (os.path.dirname(key) for key in nodes if key.endswith("/index") and _is_index(key, nodes)):
        with contextlib.suppress(FileNotFoundError):  # On a machine without git, nothing misses the refresh.
            git = PrivateGit(project, project)
            listing = git.run(build.repo, *_options(path_of(folder), "."), "ls-files", "-z", check=False)
            names = os.fsdecode(listing).split("\0")[:-1]
            tree = work_trees.get(slashed.realpath(path_of(folder))) or _folder_that_has(names, nodes)
            found.append(_Repository(folder, tree, [tree + name for name in names]))
    return found


def _folder_that_has(names: list[str], nodes: dict[str, Node]) -> str:
    """Find a work tree that has no ``.git``, as a home whose dotfiles are in a bare repository."""
    folders = [HOME, REPO, *(f"{key}/" for key, node in nodes.items() if node.kind == "folder")]
    return max(folders, key=lambda folder: sum(folder + name in nodes for name in names[:100]))


def _options(git_folder: str, work_tree: str) -> list[str]:
    """Return the options that keep git to this repository, and from starting its hooks and its monitor."""
    return [
        f"--git-dir={git_folder}",
        f"--work-tree={work_tree}",
        "-c",
        "core.fsmonitor=",
        "-c",
        "core.hooksPath=/dev/null",
    ]
