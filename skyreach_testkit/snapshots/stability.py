"""Finds what would make a new snapshot fail on a later run."""

import re
from collections.abc import Collection
from datetime import datetime, timezone

from ..system import clocks
from ..text.display import one_line

# A line break, also as JSON spells it, with the indent or the box's border around it.
_WRAP = r"(?:[^\w\n]{0,1000}(?:\n|\\n)\W{0,1000})"
_BROKEN = (
    "this can't be stored, because it holds a piece of the sandbox's path, which is new in each run. "
    "The program probably wrapped or cut the path: give it more room, with size=(1000, 24) or COLUMNS, "
    "or have it print a relative path"
)
_BESIDE = (
    "this can't be stored, because it holds a path that is new in each run: {path} has a name added to its "
    "end, and so lies beside that folder of the sandbox, not in it. Put a / after the folder, as in "
    '"$TMPDIR"/b in place of "$TMPDIR"-b'
)


def broken_path(text: str, names: Collection[str], paths: Collection[str]) -> str:
    """Why the text can't be stored, or nothing. Redaction misses a path that was wrapped or cut.

    ``names`` end in a part that is new in each run, and ``paths`` are those that redaction looks for.
    """
    squeezed = _squeezed(text)
    found = [name for name in names if _has_piece(text, squeezed, name)]
    for path in sorted(paths, key=len, reverse=True):
        # Redaction has put a placeholder for the project at the start of a path that it otherwise missed.
        for ending in (path[path.index(name) :] for name in found if name in path):
            if extended := re.search(re.escape(ending) + r"\.?[\w-][\w.-]*", text):
                return _BESIDE.format(path=one_line(f".../{extended[0]}"))
    return _BROKEN if found or any(_is_folded(text, path) for path in paths) else ""


def _squeezed(text: str) -> str:
    """Keep only letters and digits, so that line breaks and borders can't hide a name."""
    return re.sub(r"\\n|[\W_]+", "", text)


def _has_piece(text: str, squeezed: str, name: str) -> bool:
    """Tell whether the text holds the end of a sandbox's name, even if it was wrapped or cut."""
    if _squeezed(name)[-9:] in squeezed:
        return True
    # A path that was cut may keep only the end of the title, the hyphen, and the first digits of the time.
    # Without the hyphen, that is ordinary text such as `port: 1798`.
    joint = name[-17:-9]
    if _squeezed(joint) not in squeezed:
        return False
    return re.search(f"{_WRAP}?".join(map(re.escape, joint)), text) is not None


def _is_folded(text: str, path: str) -> bool:
    """Tell whether the text holds the path broken at a space, as YAML breaks a long value.

    The sandbox's own name is then whole and has been redacted, so ``_has_piece`` can't find it.
    """
    for space in re.finditer(" +", path):
        start = path[: space.start()]
        word = re.split("[ /]", path[space.end() :])[0]
        if start in text and re.search(re.escape(start) + _WRAP + re.escape(word), text):
            return True
    return False


def todays_date(text: str) -> str:
    """Return a warning if the text holds today's date, in UTC (as for commands) or in the local zone."""
    now = datetime.fromtimestamp(clocks.wall_ns() / 10**9, timezone.utc)
    if str(now.year) not in text:
        return ""
    for day in (now, now.astimezone()):
        month = f"(?:0?{day.month}|{day:%b}[a-z]*)"
        number = f"0?{day.day}"
        spellings = (
            f"{day:%Y%m%d}",
            f"{day.year}[-/.]{month}[-/.]{number}",
            f"{number}[-/. ]{month}[-/. ]{day.year}",
            f"{month}[-/ ] ?{number},?(?: [0-9:]{{8}}(?: [A-Z]+)?)?[-/ ]{day.year}",
        )
        if match := re.search(rf"(?<![0-9])(?:{'|'.join(spellings)})(?![0-9])", text):
            return (
                f"It holds today's date, {match[0]}, so it may fail tomorrow: fix the date with set_clock()."
            )
    return ""
