"""Folder names that are legal everywhere and keep every path short."""

import re
import unicodedata
from typing import NamedTuple

from ..system.names import is_device_on_windows

# Windows stops at 260, and programs add paths of their own.
PATH_LIMIT = 180
COMPANION_SUFFIX = ".kit"
BUILDS = "builds"  # The suite of what build_once makes.
REPO_NAME = re.compile(r"[a-z0-9][a-z0-9._-]*-([0-9]{13})")

_STAMP = len("-1758158762762")
_LONGEST_SUITE = 40
_LONGEST_SLUG = 60
# Room for the "-2" that a suite gets when a stranger has its name.
SPARE = 2


class FolderNames(NamedTuple):
    """A suite folder's name, and the part of a repo's name that comes before its stamp."""

    suite: str
    slug: str


def fit(base: str, suite: str, title: str, deepest: int) -> FolderNames | None:
    """Return the names, or None if not even one letter of each fits.

    ``deepest`` is the most that any path adds to the repo's.
    """
    suite = _slug(suite, "[^a-z0-9.]+")[:_LONGEST_SUITE] or "suite"
    slug = _slug(title, "[^a-z0-9]+")[:_LONGEST_SLUG] or "test"
    room = PATH_LIMIT - 1 - len(f"{base}//") - SPARE - _STAMP - deepest
    if room < 2:
        return None
    suite = suite[: max(room // 3, room - len(slug), 1)].rstrip("-.")
    if is_device_on_windows(suite):
        suite = suite[:2] + "_" + suite[3:]
    return FolderNames(suite, slug[: room - len(suite)].rstrip("-"))


def _slug(text: str, unwanted: str) -> str:
    """Return the text in lower case, without accents or ``test_``, and with hyphens for ``unwanted``."""
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.sub(unwanted, "-", unaccented.casefold().removeprefix("test_")).strip("-.")
