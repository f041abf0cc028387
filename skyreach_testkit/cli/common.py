"""What the commands share: finding the base and a sandbox, and printing sizes and ages."""

import argparse
import os
import re
from pathlib import Path

from ..context import variables
from ..record.format import Record
from ..record.reader import read_record
from ..repo_root import _find_project_root
from ..storage.naming import BUILDS
from ..storage.sandbox_paths import SandboxPaths
from ..text.display import KIT_COMMAND, first_few, indented
from .kept import is_build, kept_sandboxes, paths_of


def project_root() -> Path:
    """Find the project around the working directory, passing over the ``.git`` file of a suite folder."""
    here = paths_of(os.getcwd())
    root = _find_project_root(os.getcwd())
    if here and str(root) == here.suite_folder:
        return _find_project_root(here.base)
    return root


def base_of(options: argparse.Namespace) -> str:
    return os.path.abspath(options.base or variables.base_folder(project_root()))


def full_name(paths: SandboxPaths) -> str:
    return f"{paths.suite}/{paths.name}"


def chosen_sandbox(options: argparse.Namespace) -> SandboxPaths:
    """Find the sandbox that the command line names: by path, by name, by test, or else the newest."""
    name: str = options.name or ""
    looks_like_a_path = "/" in name or name in (".", "..")
    if looks_like_a_path and (paths := paths_of(name)):
        return paths
    base = base_of(options)
    sandboxes = kept_sandboxes(base)
    if sandboxes and not name:
        return _newest(sandboxes)
    matches = _named(name, sandboxes)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ValueError(
            f"{name!r} fits several sandboxes; give more of the name:\n"
            + indented(first_few([full_name(paths) for paths in matches]))
        )
    if name and (paths := paths_of(name)):
        return paths
    for paths in sandboxes:
        if _dotted(read_record(paths).test).endswith(_dotted(name)):
            return paths
    if not sandboxes:
        raise ValueError(f"there are no kept sandboxes in {base}; for another base, pass --base")
    raise ValueError(f"no sandbox in {base} is named {name!r}; `{KIT_COMMAND} list` shows them")


def _newest(sandboxes: list[SandboxPaths]) -> SandboxPaths:
    """Return the newest sandbox of a test, or the newest build if there are only builds."""
    return next((paths for paths in sandboxes if not is_build(paths)), sandboxes[0])


def _named(name: str, sandboxes: list[SandboxPaths]) -> list[SandboxPaths]:
    """Return the sandboxes of just that name, or else those whose name starts with it."""
    start = name.rstrip("/") or name
    exact = [paths for paths in sandboxes if start in (paths.name, full_name(paths))]
    if exact:
        return exact
    return [paths for paths in sandboxes if paths.name.startswith(start) or full_name(paths).startswith(name)]


def _dotted(test: str) -> str:
    """Give unittest's and pytest's ids one form. The dot in front lets only whole names match its end."""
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
