"""Finds and measures the sandboxes that a base holds. Nothing here changes them."""

import contextlib
import os

from ..files.tree import walk
from ..record.format import BUILD_REASON, RECORD, Record
from ..record.reader import read_record
from ..storage import base, naming
from ..storage.sandbox_paths import SandboxPaths
from ..system import clocks


def kept_sandboxes(base_folder: str) -> list[SandboxPaths]:
    """Return the base's sandboxes, newest first.

    An archive may have dropped the sentinels. A record is then proof enough to read a sandbox.
    """
    if not os.path.isdir(base_folder):
        return []
    found: list[SandboxPaths] = []
    for suite in base.suite_names(base_folder):
        is_ours = base.is_suite_folder(f"{base_folder}/{suite}")
        with contextlib.suppress(PermissionError):
            found += [
                paths
                for paths in base.sandboxes_in(base_folder, suite)
                if is_ours or os.path.isfile(f"{paths.companion}/{RECORD}")
            ]
    return sorted(found, key=lambda paths: (paths.created_ms, paths.repo), reverse=True)


def paths_of(path: str) -> SandboxPaths | None:
    """The sandbox that a path is in, wherever its base is."""
    if not os.path.exists(path):
        return None
    folder = os.path.abspath(path)
    while folder != (parent := os.path.dirname(folder)):
        base_folder, suite = os.path.split(parent)
        name = os.path.basename(folder).removesuffix(naming.COMPANION_SUFFIX)
        paths = SandboxPaths(base_folder, suite, name)
        if naming.REPO_NAME.fullmatch(name) and (
            base.is_suite_folder(parent) or os.path.isdir(paths.companion)
        ):
            return paths
        folder = parent
    return None


def is_build(paths: SandboxPaths) -> bool:
    """Whether it is what a successful ``build_once`` left."""
    # A suite folder's name may have been shortened, and given an ending after a dash.
    stem, _, _ = paths.suite.partition("-")
    return naming.BUILDS.startswith(stem) and read_record(paths).keep_reason == BUILD_REASON


def outcome_label(record: Record) -> str:
    """Return the outcome to print. For a build that is "build", although its record says that it passed."""
    return "build" if record.keep_reason == BUILD_REASON else record.outcome


def age_in_seconds(paths: SandboxPaths) -> float:
    return max(clocks.wall_ns() / 10**9 - paths.created_ms / 1000, 0)


def size_in_bytes(*tops: str) -> int:
    total = 0
    for top in tops:
        for name, entry in () if os.path.islink(top) else walk(top):
            with contextlib.suppress(OSError):
                total += 0 if name.endswith("/") else entry.stat(follow_symlinks=False).st_size
    return total
