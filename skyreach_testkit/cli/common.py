"""What the commands share: finding the base and a sandbox, and printing sizes and ages."""

import argparse
import os
import re
from pathlib import Path

from ..context import variables as settings
from ..record.format import Record
from ..record.reader import read_record
from ..repo_root import _find_project_root
from ..storage.naming import BUILDS
from ..storage.sandbox_paths import SandboxPaths
from ..text.display import KIT_COMMAND, first_few, indented
from .kept import is_build, kept_sandboxes, paths_of


def project_root() -> Path:
    """A suite folder's ``.git`` is only a barrier, so the search goes on above it."""
    here = paths_of(os.getcwd())
    root = _find_project_root(os.getcwd())
    if here and str(root) == here.suite_folder:
        return _find_project_root(here.base)
    return root


def base_of(options: argparse.Namespace) -> str:
    return os.path.abspath(options.base or settings.base_folder(project_root()))


def full_name(paths: SandboxPaths) -> str:
    return f"{paths.suite}/{paths.name}"


def chosen_sandbox(options: argparse.Namespace) -> SandboxPaths:
    name: str = options.name or ""
    looks_like_a_path = "/" in name or name in (".", "..")
    if looks_like_a_path and (paths := paths_of(name)):
        return paths
    base = base_of(options)
    places = kept_sandboxes(base)
    if places and not name:
        return _newest(places)
    matches = _named(name, places)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ValueError(
            f"{name!r} fits several sandboxes; give more of the name:\n"
            + indented(first_few([full_name(paths) for paths in matches]))
        )
    if name and (paths := paths_of(name)):
        return paths
    for paths in places:
        if _dotted(read_record(paths).test).endswith(_dotted(name)):
            return paths
    if not places:
        raise ValueError(f"there are no kept sandboxes in {base}; for another base, pass --base")
    raise ValueError(f"no sandbox in {base} is named {name!r}; `{KIT_COMMAND} list` shows them")


def _newest(places: list[SandboxPaths]) -> SandboxPaths:
    """A test's sandbox is of more interest than a build."""
    for paths in places:
        if not is_build(paths):
            return paths
    return places[0]


def _named(name: str, places: list[SandboxPaths]) -> list[SandboxPaths]:
    """Those of just that name, or else those whose name starts with it."""
    start = name.rstrip("/") or name
    exact = [paths for paths in places if start in (paths.name, full_name(paths))]
    if exact:
        return exact
    return [paths for paths in places if paths.name.startswith(start) or full_name(paths).startswith(name)]


def _dotted(test: str) -> str:
    """The same for unittest's and pytest's ids. With a dot in front, only whole names can match its end."""
    return "." + test.replace("::", ".")


class Relocation:
    """Translates a record's paths for a sandbox that was copied, perhaps from another machine."""

    def __init__(self, paths: SandboxPaths, record: Record) -> None:
        self.project = record.project if os.path.isdir(record.project) else str(project_root())
        # The repo comes first, since it is usually inside the project.
        self._moves = {record.repo: paths.repo, record.project: self.project}
        if record.builds:
            old_base = os.path.dirname(os.path.dirname(record.repo))
            self._moves = {f"{old_base}/{BUILDS}": f"{paths.base}/{BUILDS}", **self._moves}

    def path(self, text: str) -> str:
        # Whole folders only: a project at /app has nothing to do with /srv/app or /apple.
        old = "|".join(map(re.escape, self._moves))
        pattern = rf"(?<![\w.-])(?=/)(?P<folder>{old})(?=(\.kit)?(?![\w.-]))"
        return re.sub(pattern, lambda match: self._moves[match["folder"]], text)


def readable_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5 or unit == "GB":
            break
        size /= 1000
    decimals = 1 if size < 10 and unit != "B" else 0
    return f"{size:.{decimals}f} {unit}"


def readable_age(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f}{unit}"
    return f"{seconds:.0f}s"
