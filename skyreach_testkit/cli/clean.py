"""``clean``: removes the kept sandboxes and the caches that nobody is using.

Tests may be running in the same base, so each sandbox is locked before it is removed.
"""

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ..record.format import read_record
from ..storage.base import (
    CACHES,
    SENTINEL,
    STAGING_PREFIX,
    UNLOCKED,
    discard_staging,
    has_sentinel,
    is_empty_suite,
    is_suite_folder,
    lock_base,
    sandboxes_in,
    staging_folder,
    suite_names,
)
from ..storage.paths import SandboxPaths
from ..storage.removal import remove, remove_cached
from ..system import clocks, files, processes
from ..text.display import counted, first_few, indented, one_line, say
from .common import age_in_seconds, base_of, full_name, is_build, readable_size, size_in_bytes

_MANY = 50
_ERASE_LINE = "\r\x1b[K"


@dataclass
class _Tally:
    """What one run has done so far."""

    removed: set[SandboxPaths] = field(default_factory=set)
    bytes_freed: int = 0
    is_anything_stuck: bool = False
    needs_force: bool = False


def run(options: argparse.Namespace) -> int:
    base = base_of(options)
    print(f"Base: {one_line(base)}", flush=True)
    if not os.path.lexists(base):
        print("It doesn't exist, so there is nothing to clean.")
        return 0
    if not has_sentinel(base):
        raise ValueError(
            f"refusing to clean {base}: it has no sentinel file {SENTINEL}, so it may not be the kit's. "
            "Check --base and TEST_REPO_BASE"
        )
    sandboxes = [paths for paths in _removable_sandboxes(base) if age_in_seconds(paths) >= options.older_than]
    tally = _Tally()
    builds = list(filter(is_build, sandboxes))
    _clean_all([paths for paths in sandboxes if paths not in builds], options, tally)
    if builds:
        # A build stays for as long as a sandbox that used it does.
        staying = set(_removable_sandboxes(base)).difference(tally.removed, builds)
        needed = {name for record in map(read_record, staying) for name in (*record.builds, record.copy_of)}
        _clean_all([paths for paths in builds if paths.name not in needed], options, tally)
    _clean_caches(base, options, tally)

    count = counted(len(tally.removed), "sandbox", "sandboxes")
    size = readable_size(tally.bytes_freed)
    if options.dry_run:
        print(f"Would remove {count}, freeing {size}.")
    else:
        _remove_empty_suites(base, force=options.force)
        print(f"Removed {count}, freed {size}.")
    if tally.needs_force:
        say("File locks don't work here. When no test is running, add --force to remove the rest.")
    return 1 if tally.needs_force or tally.is_anything_stuck else 0


def _clean_all(sandboxes: list[SandboxPaths], options: argparse.Namespace, tally: _Tally) -> None:
    """Remove these sandboxes and print what happened."""
    # On a terminal, thousands of names would only scroll past.
    as_progress = len(sandboxes) > _MANY and sys.stderr.isatty() and not options.dry_run
    quiet = as_progress and sys.stdout.isatty()
    for number, paths in enumerate(sandboxes, 1):
        if lines := _clean_one(paths, options, tally, quiet=quiet):
            if quiet:
                print(_ERASE_LINE, end="")
            print("\n".join(lines), flush=quiet)
        is_last = number == len(sandboxes)
        if as_progress and (number % 10 == 0 or is_last):
            print(
                f"\rCleaning: {number:,} of {len(sandboxes):,}", end="\n" if is_last else "", file=sys.stderr
            )


def _clean_caches(base: str, options: argparse.Namespace, tally: _Tally) -> None:
    folder = f"{base}/{CACHES}"
    with lock_base(base):
        if (
            not is_suite_folder(folder)
            or clocks.wall_ns() / 10**9 - os.stat(folder).st_mtime < options.older_than
        ):
            return
        with files.Lock(folder, wait=False) as lock:
            if lock.held is False or not (lock.held or options.force):
                print("skipped the caches: they may be in use")
                return
            size = size_in_bytes(folder)
            problems = [] if options.dry_run else remove_cached(base, os.listdir(folder))
    tally.bytes_freed += size
    if problems:
        tally.is_anything_stuck = True
        print(f"could not remove the caches:\n{_listed(problems)}")
    else:
        print(_removed("the caches", size, options))


def _clean_one(paths: SandboxPaths, options: argparse.Namespace, tally: _Tally, *, quiet: bool) -> list[str]:
    """Remove a sandbox unless it is in use, and return the lines to print."""
    name = one_line(full_name(paths))
    with _claimed(paths) as state:
        if state == "gone":
            return []
        if state == "in use":
            return [f"skipped {name}: in use"]
        if state == "unknown" and not options.force:
            tally.needs_force = True
            return [f"skipped {name}: can't tell whether it is in use"]
        size = size_in_bytes(paths.repo, paths.companion)
        # Where the test may still be alive, its processes are left to it.
        ended = _end_orphans(paths) if state == "free" and not options.dry_run else []
        problems = [] if options.dry_run else remove(paths)
    if problems:
        tally.is_anything_stuck = True
        return [*ended, f"could not remove all of {name}:", _listed(problems)]
    tally.removed.add(paths)
    tally.bytes_freed += size
    return ended if quiet else [*ended, _removed(name, size, options)]


def _removed(what: str, size: int, options: argparse.Namespace) -> str:
    verb = "would remove" if options.dry_run else "removed"
    return f"{verb} {what} ({readable_size(size)})"


def _listed(problems: list[str]) -> str:
    return indented(map(one_line, first_few(problems)))


def _removable_sandboxes(base: str) -> list[SandboxPaths]:
    return [
        paths
        for suite in suite_names(base)
        if is_suite_folder(f"{base}/{suite}")
        for paths in sandboxes_in(base, suite)
    ]


@contextlib.contextmanager
def _claimed(paths: SandboxPaths) -> Iterator[Literal["free", "gone", "in use", "unknown"]]:
    """Try to lock a sandbox for the block, and yield its state. No shell can open in a free one meanwhile."""
    with contextlib.ExitStack() as stack:
        held: bool | None
        with lock_base(paths.base) as base_lock:
            try:
                held = stack.enter_context(files.Lock(paths.companion, wait=False)).held
            except FileNotFoundError:
                held = base_lock.held  # A companion is made first and removed last.
            except OSError:
                held = None
        if not os.path.lexists(paths.companion) and not os.path.lexists(paths.repo):
            yield "gone"
        elif held is False:
            yield "in use"
        elif held is None or os.path.exists(f"{paths.companion}/{UNLOCKED}"):
            yield "unknown"
        else:
            yield "free"


def _end_orphans(paths: SandboxPaths) -> list[str]:
    """End the commands that a killed run left, which may still be writing here. Return lines to print."""
    # The temp folder is made before the first process, even one that the record leaves out.
    if not os.path.lexists(paths.tmp) or read_record(paths).ended:
        return []
    return processes.end_processes(f"{paths.marker}=")


def _remove_empty_suites(base: str, *, force: bool) -> None:
    with lock_base(base) as lock:
        if not lock.held and not force:
            return  # A test may be about to make its sandbox in one.
        for suite in (*suite_names(base), CACHES):
            folder = f"{base}/{suite}"
            with contextlib.suppress(OSError):
                if is_suite_folder(folder) and is_empty_suite(folder):
                    os.rename(folder, staging_folder(base))
        for name in os.listdir(base):
            folder = f"{base}/{name}"
            with contextlib.suppress(OSError):
                if name.startswith(STAGING_PREFIX):
                    discard_staging(folder)
