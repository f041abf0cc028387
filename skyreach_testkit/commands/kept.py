"""Finds and measures the sandboxes that a base holds. Nothing here changes them."""

import contextlib
import os

from ..record.format import BUILD_REASON, RECORD, Record
from ..record.reader import read_record
from ..storage import base, naming
from ..storage.place import Place
from ..system import clocks


def kept_places(base_folder: str) -> list[Place]:
    """Newest first. An archive may have dropped the sentinels; a record is then proof enough to read."""
    if not os.path.isdir(base_folder):
        return []
    found: list[Place] = []
    for suite in base.suite_names(base_folder):
        is_ours = base.is_suite_folder(f"{base_folder}/{suite}")
        with contextlib.suppress(PermissionError):
            found += [
                place
                for place in base.places(base_folder, suite)
                if is_ours or os.path.isfile(f"{place.companion}/{RECORD}")
            ]
    return sorted(found, key=lambda place: (place.created_ms, place.repo), reverse=True)


def place_of(path: str) -> Place | None:
    """The sandbox that a path is in, wherever its base is."""
    if not os.path.exists(path):
        return None
    folder = os.path.abspath(path)
    while folder != (parent := os.path.dirname(folder)):
        base_folder, suite = os.path.split(parent)
        name = os.path.basename(folder).removesuffix(naming.COMPANION_SUFFIX)
        place = Place(base_folder, suite, name)
        if naming.REPO_NAME.fullmatch(name) and (
            base.is_suite_folder(parent) or os.path.isdir(place.companion)
        ):
            return place
        folder = parent
    return None


def is_build(place: Place) -> bool:
    """Whether it is what a successful ``build_once`` left."""
    # A suite folder's name may have been shortened, and given an ending after a dash.
    stem, _, _ = place.suite.partition("-")
    return naming.BUILDS.startswith(stem) and read_record(place).keep_reason == BUILD_REASON


def outcome_of(record: Record) -> str:
    """A build's record says that it passed, and names the test that first asked for it, but it is no test."""
    return "build" if record.keep_reason == BUILD_REASON else record.outcome


def age_in_seconds(place: Place) -> float:
    return max(clocks.wall_ns() / 10**9 - place.created_ms / 1000, 0)


def size_in_bytes(*tops: str) -> int:
    total = 0
    folders = [top for top in tops if not os.path.islink(top)]
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as items:
            for item in items:
                if item.is_dir(follow_symlinks=False):
                    folders.append(item.path)
                else:
                    total += item.stat(follow_symlinks=False).st_size
    return total
