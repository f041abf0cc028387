"""``clean``: removes the kept sandboxes and the caches that nobody is using."""

import argparse
import os
import sys
from collections import Counter

from ..record.reader import read_record
from ..storage.base import CACHES, SENTINEL, has_sentinel, is_suite_folder, lock_base
from ..storage.place import Place
from ..storage.removal import empty_caches, remove
from ..system.clocks import wall_ns
from ..system.locks import Lock
from ..text.display import counted, first_few, indented, one_line, say
from . import sweep
from .common import base_of, full_name, readable_size
from .kept import age_in_seconds, is_build, size_in_bytes

_MANY = 50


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
    places = [place for place in sweep.removable_places(base) if age_in_seconds(place) >= options.older_than]
    tally: Counter[str] = Counter()
    builds = list(filter(is_build, places))
    gone = _clean_all([place for place in places if place not in builds], options, tally)
    # A build stays for as long as a sandbox that used it does.
    staying = set(sweep.removable_places(base)).difference(gone, builds) if builds else ()
    needed = {name for place in staying for name in read_record(place).builds}
    _clean_all([place for place in builds if place.name not in needed], options, tally)
    _clean_caches(base, options, tally)
    if not options.dry_run:
        sweep.remove_empty_suites(base, force=options.force)

    sandboxes = counted(tally["removed"], "sandbox", "sandboxes")
    verbs = ("Would remove", "freeing") if options.dry_run else ("Removed", "freed")
    print(f"{verbs[0]} {sandboxes}, {verbs[1]} {readable_size(tally['bytes'])}.")
    if tally["unknown"]:
        say("File locks don't work here. When no test is running, add --force to remove the rest.")
    return 1 if tally["unknown"] or tally["stuck"] else 0


def _clean_all(places: list[Place], options: argparse.Namespace, tally: Counter[str]) -> list[Place]:
    """Return those that were removed."""
    # On a terminal, thousands of names would only scroll past.
    as_progress = len(places) > _MANY and sys.stderr.isatty() and not options.dry_run
    quiet, gone = as_progress and sys.stdout.isatty(), []
    for number, place in enumerate(places, 1):
        before = tally["removed"]
        if lines := _clean_one(place, options, tally, quiet=quiet):
            print("\r\x1b[K" * quiet + "\n".join(lines), flush=quiet)
        gone += [place] * (tally["removed"] - before)
        if as_progress and (number % 10 == 0 or number == len(places)):
            end = "\n" * (number == len(places))
            print(f"\rCleaning: {number:,} of {len(places):,}", end=end, file=sys.stderr)
    return gone


def _clean_caches(base: str, options: argparse.Namespace, tally: Counter[str]) -> None:
    folder = f"{base}/{CACHES}"
    with lock_base(base):
        if not is_suite_folder(folder) or wall_ns() / 10**9 - os.stat(folder).st_mtime < options.older_than:
            return
        with Lock(folder, wait=False) as lock:
            if lock.held is False or not (lock.held or options.force):
                print("skipped the caches: they may be in use")
                return
            size = size_in_bytes(folder)
            problems = [] if options.dry_run else empty_caches(base)
    tally.update(stuck=len(problems), bytes=size)
    done = f"{'would remove' if options.dry_run else 'removed'} the caches ({readable_size(size)})"
    reasons = indented(map(one_line, first_few(problems)))
    print(f"could not remove the caches:\n{reasons}" if problems else done)


def _clean_one(place: Place, options: argparse.Namespace, tally: Counter[str], *, quiet: bool) -> list[str]:
    name = one_line(full_name(place))
    with sweep.claimed(place) as state:
        if state == "gone":
            return []
        if state == "in use":
            return [f"skipped {name}: in use"]
        if state == "unknown" and not options.force:
            tally["unknown"] += 1
            return [f"skipped {name}: can't tell whether it is in use"]
        size = size_in_bytes(place.repo, place.companion)
        # Where the test may still be alive, its processes are left to it.
        ended = sweep.end_orphans(place) if state == "free" and not options.dry_run else []
        problems = [] if options.dry_run else remove(place)
    if problems:
        tally["stuck"] += 1
        return [*ended, f"could not remove all of {name}:", indented(map(one_line, first_few(problems)))]
    tally.update(removed=1, bytes=size)
    done = f"{'would remove' if options.dry_run else 'removed'} {name} ({readable_size(size)})"
    return ended if quiet else [*ended, done]
