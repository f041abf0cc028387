"""Keeps the repositories in a copied tree as clean as they were. Only on Windows does that take git."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace

from ..files.nodes import Node
from ..files.plan import HOME, REPO
from .index import Entry, Index
from .private import REFRESH, PrivateGit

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
