"""Removing the sandboxes that nobody holds, while tests may be running in the same base."""

import contextlib
import os
from collections.abc import Iterator
from typing import Literal

from ..process.tree import end_processes
from ..record.reader import read_record
from ..storage import base
from ..storage.sandbox_paths import SandboxPaths
from ..system.locks import Lock


def removable_sandboxes(base_folder: str) -> list[SandboxPaths]:
    return [
        paths
        for suite in base.suite_names(base_folder)
        if base.is_suite_folder(f"{base_folder}/{suite}")
        for paths in base.sandboxes_in(base_folder, suite)
    ]


@contextlib.contextmanager
def claimed(paths: SandboxPaths) -> Iterator[Literal["free", "gone", "in use", "unknown"]]:
    """While a free sandbox is claimed, no shell can open in it."""
    with contextlib.ExitStack() as stack:
        held: bool | None
        with base.lock_base(paths.base) as base_lock:
            try:
                held = stack.enter_context(Lock(paths.companion, wait=False)).held
            except FileNotFoundError:
                held = base_lock.held  # A companion is made first and removed last.
            except OSError:
                held = None
        if not os.path.lexists(paths.companion) and not os.path.lexists(paths.repo):
            yield "gone"
        elif held is False:
            yield "in use"
        elif held is None or os.path.exists(f"{paths.companion}/{base.UNLOCKED}"):
            yield "unknown"
        else:
            yield "free"


def end_orphans(paths: SandboxPaths) -> list[str]:
    """A run that was killed couldn't end its commands, and they may still be writing here."""
    # The temp folder is made before the first process, even one that the record leaves out.
    if not os.path.lexists(paths.tmp) or read_record(paths).ended:
        return []
    return end_processes(f"{paths.marker}=", started_here=False)


def remove_empty_suites(base_folder: str, *, force: bool) -> None:
    with base.lock_base(base_folder) as lock:
        if not lock.held and not force:
            return  # A test may be about to make its sandbox in one.
        for suite in (*base.suite_names(base_folder), base.CACHES):
            folder = f"{base_folder}/{suite}"
            with contextlib.suppress(OSError):
                if base.is_suite_folder(folder) and _holds_only_markers(folder):
                    os.rename(folder, base.staging_folder(base_folder))
        for name in os.listdir(base_folder):
            folder = f"{base_folder}/{name}"
            with contextlib.suppress(OSError):
                if name.startswith(base.STAGING_PREFIX) and _holds_only_markers(folder):
                    base.discard_staging(folder)


def _holds_only_markers(folder: str) -> bool:
    with os.scandir(folder) as items:
        return not os.path.islink(folder) and all(
            item.name in (base.SENTINEL, base.BARRIER) and item.is_file(follow_symlinks=False)
            for item in items
        )
