"""File names for snapshots, such that two never share one, even where letter case is ignored."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..system.windows_paths import is_device

FOLDER = "snapshots"
SUFFIX = ".snap"
PENDING_SUFFIX = ".snap.new"


class Label(NamedTuple):
    """A part of a name. A file that an earlier version stored under the ``former`` one is still found."""

    text: str
    former: str


class SnapshotNames:
    """The files of one test, in the order in which it asks for them."""

    def __init__(
        self, test_file: str, parts: Sequence[tuple[str, Iterable[str]]], *, former: bool = False
    ) -> None:
        """Take ``parts``: the names of the test's class and function, each with the names of its siblings.

        With ``former``, the names are those of earlier versions, which could be a device's on Windows.
        """
        self.test = ".".join(name for name, _ in parts)
        module = Path(test_file)
        self._folder = module.parent / FOLDER / module.stem
        self._start = ".".join(_distinct(name, siblings) for name, siblings in parts)
        if is_device(self._start) and not former:
            first, dot, rest = self._start.partition(".")
            self._start = _safe(first, r"\W+", mark=True) + dot + rest
        self._taken: set[str] = set()

    def next(self, labels: Iterable[str]) -> Path:
        label = ".".join(_safe(label, r"[^A-Za-z0-9_.=,+-]+") for label in labels)
        wanted = f"{self._start}.{_safe(label, '/')}" if label else self._start
        stem = wanted
        number = 1
        while stem.casefold() in self._taken:
            number += 1
            stem = f"{wanted}.{number}"
        self._taken.add(stem.casefold())
        return self._folder / (stem + SUFFIX)


def parameter_label(text: str, *, is_redacted: bool) -> Label:
    """Return the label for the id of pytest's parameters, with a hash if two ids could share a file.

    That is so for an id with a capital letter, with a dot, which also starts the next part of a name, or with
    something that is redacted later.
    """
    safe = _safe(text, r"[^A-Za-z0-9_=,+-]+", mark=is_redacted or not text or text != text.lower())
    return Label(safe, safe)


def owner_of(path: Path, recorded: str) -> str:
    """The ``Class.method`` or function that reads this file. A renamed file's header has the old one."""
    has_class = "." in recorded
    parts = path.name.split(".")
    start = ".".join(parts[:2]) if has_class else parts[0]
    return recorded if "-" in start else start  # Only a name that was changed to be safe has a hyphen.


def _distinct(name: str, siblings: Iterable[str]) -> str:
    """Return a class's or method's part of a file name, with a hash if a sibling differs only in case.

    It has no dot, so it can't run into the next part.
    """
    folded = name.casefold()
    has_twin = name != folded and any(other != name and other.casefold() == folded for other in siblings)
    return _safe(name, r"\W+", mark=has_twin)


def _safe(text: str, unwanted: str, *, mark: bool = False) -> str:
    """Make text fit for a file name, by replacing ``unwanted`` characters and shortening it.

    Text that was changed, or that has ``mark``, gets a hash of the original. A counter would make the name
    depend on the order of the tests.
    """
    safe = re.sub(unwanted, "-", text).encode()[:70].decode(errors="ignore")
    if safe == text and not mark:
        return text
    digest = hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:8]
    return f"{safe[:60].strip('-.')}-{digest}".lstrip("-")
