"""What the commands share: finding and measuring kept sandboxes, and printing sizes and ages."""

import argparse
import contextlib
import os
import re
from pathlib import Path

from ..files.tree import walk
from ..record.format import RECORD, Record, read_record
from ..repo_root import _find_project_root
from ..settings import variables
from ..storage.base import is_suite_folder, sandboxes_in, suite_names
from ..storage.paths import BUILDS, COMPANION_SUFFIX, REPO_NAME, SandboxPaths
from ..system import clocks, files, slashed
from ..system.windows_paths import respell
from ..text.display import KIT_COMMAND, first_few, indented


def kept_sandboxes(base_folder: str) -> list[SandboxPaths]:
    """Return the base's sandboxes, newest first.

    An archive may have dropped the sentinels. A record is then proof enough to read a sandbox.
    """
    if not os.path.isdir(base_folder):
        return []
    found: list[SandboxPaths] = []
    for suite in suite_names(base_folder):
        is_ours = is_suite_folder(f"{base_folder}/{suite}")
        with contextlib.suppress(PermissionError):
            found += [
                paths
                for paths in sandboxes_in(base_folder, suite)
                if is_ours or os.path.isfile(f"{paths.companion}/{RECORD}")
            ]
    return sorted(found, key=lambda paths: (paths.created_ms, paths.repo), reverse=True)


def paths_of(path: str) -> SandboxPaths | None:
    """The sandbox that a path is in, wherever its base is."""
    if not os.path.exists(path):
        return None
    folder = slashed.abspath(path)
    while folder != (parent := os.path.dirname(folder)):
        base_folder, suite = os.path.split(parent)
        name = os.path.basename(folder).removesuffix(COMPANION_SUFFIX)
        paths = SandboxPaths(base_folder, suite, name)
        if REPO_NAME.fullmatch(name) and (is_suite_folder(parent) or os.path.isdir(paths.companion)):
            return paths
        folder = parent
    return None


def is_build(paths: SandboxPaths) -> bool:
    """Whether it is what a successful ``build_once`` left."""
    # A suite folder's name may have been shortened, and given an ending after a dash.
    stem, _, _ = paths.suite.partition("-")
    return BUILDS.startswith(stem) and read_record(paths).is_build


def outcome_label(record: Record) -> str:
    """Return the outcome to print. For a build that is "build", although its record says that it passed."""
    return "build" if record.is_build else record.outcome


def age_in_seconds(paths: SandboxPaths) -> float:
    return max(clocks.wall_ns() / 10**9 - paths.created_ms / 1000, 0)


def size_in_bytes(*tops: str) -> int:
    total = 0
    for top in tops:
        for name, entry in () if files.is_link(top) else walk(top):
            with contextlib.suppress(OSError):
                total += 0 if name.endswith("/") else entry.stat(follow_symlinks=False).st_size
    return total


def project_root() -> Path:
    """Find the project around the working directory, passing over the barriers of a suite folder."""
    here = paths_of(os.getcwd())
    root = _find_project_root(os.getcwd())
    if here and slashed.of(root) == here.suite_folder:
        return _find_project_root(here.base)
    return root


def base_of(options: argparse.Namespace) -> str:
    return slashed.abspath(options.base or variables.base_folder(project_root()))


def full_name(paths: SandboxPaths) -> str:
    return f"{paths.suite}/{paths.name}"


def chosen_sandbox(options: argparse.Namespace) -> SandboxPaths:
    """Find the sandbox that the command line names: by path, by name, by test, or else the newest."""
    name: str = slashed.of(options.name or "")
    looks_like_a_path = "/" in name or name in (".", "..")
    if looks_like_a_path and (paths := paths_of(name)):
        return paths
    base = base_of(options)
    sandboxes = kept_sandboxes(base)
    if sandboxes and not name:
        # That of a test, unless there are only builds.
        return next((paths for paths in sandboxes if not is_build(paths)), sandboxes[0])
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


def is_from_windows(record: Record) -> bool:
    """Tell by the repo's path, which there starts with a drive or a server."""
    return re.match("[A-Za-z]:/|//", record.repo) is not None


class PresentPaths:
    """Translates a record's paths for a sandbox that was copied, perhaps from another machine."""

    def __init__(self, paths: SandboxPaths, record: Record) -> None:
        self.project = record.project if os.path.isdir(record.project) else slashed.of(project_root())
        self._is_from_windows = is_from_windows(record)
        # The repo comes first, since it is usually inside the project.
        self._moves = {record.repo: paths.repo, record.project: self.project}
        if record.builds:
            old_base = os.path.dirname(os.path.dirname(record.repo))
            self._moves = {f"{old_base}/{BUILDS}": f"{paths.base}/{BUILDS}", **self._moves}

    def path(self, text: str) -> str:
        if self._is_from_windows:
            text = respell(text, [*self._moves, *(f"{each}.kit" for each in self._moves)])
        # Whole folders only: a project at /app has nothing to do with /srv/app or /apple.
        old = "|".join(map(re.escape, self._moves))
        pattern = rf"(?<![\w.-])(?=/|[A-Za-z]:/)(?P<folder>{old})(?=(\.kit)?(?![\w.-]))"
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
