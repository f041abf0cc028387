"""Finds a build's folders in its own files, and puts a copy's in their place.

A folder has many spellings: real, through a link, relative, or escaped for JSON or a URL. But each of them
has the build's name or its short name in it, and no other sandbox has those.
"""

import json
import os
import re
from dataclasses import replace

from ..files.nodes import Node
from ..files.plan import HOME
from ..storage.naming import REPO_NAME
from ..storage.sandbox_paths import SHARED_MEMORY, SandboxPaths
from ..system import slashed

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
