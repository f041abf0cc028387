"""Finds what would make a new snapshot fail on a later run."""

import re
from collections.abc import Iterable
from datetime import datetime, timezone

from ..system import clocks


def broken_path(text: str, names: Iterable[str]) -> str:
    """``names`` end in a part that is new in each run. Redaction misses one that was wrapped or cut."""
    squeezed = re.sub(r"\\n|[\W_]+", "", text)
    for name in (re.sub(r"[\W_]+", "", name) for name in names):
        if name[-9:] in squeezed or name[-16:-9] in squeezed:
            return (
                "this can't be stored, because it holds a piece of the sandbox's path, which is new in each "
                "run. The program probably wrapped or cut the path: give it more room, with size=(1000, 24) "
                "or COLUMNS, or have it print a relative path"
            )
    return ""


def todays_date(text: str) -> str:
    """A warning, or nothing. Commands run in UTC, and the test's own code in the local zone."""
    now = datetime.fromtimestamp(clocks.wall_ns() / 10**9, timezone.utc)
    for day in (now, now.astimezone()) if str(now.year) in text else ():
        year, month, number = day.year, f"(?:0?{day.month}|{day:%b}[a-z]*)", f"0?{day.day}"
        spellings = (
            *(f"{day:%Y%m%d}", f"{year}[-/.]{month}[-/.]{number}", f"{number}[-/. ]{month}[-/. ]{year}"),
            f"{month}[-/ ] ?{number},?(?: [0-9:]{{8}}(?: [A-Z]+)?)?[-/ ]{year}",
        )
        if match := re.search(rf"(?<![0-9])(?:{'|'.join(spellings)})(?![0-9])", text):
            return (
                f"It holds today's date, {match[0]}, so it may fail tomorrow: fix the date with set_clock()."
            )
    return ""
