"""A set wall clock, and how git, Node and Python come to see it.

libfaketime would reach more programs, but no one setting of it works for both Node and Python.
"""

from __future__ import annotations

import os
import re
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from ..system import clocks, slashed

SHIMS = slashed.join(os.path.dirname(os.path.abspath(__file__)), "shims")
_TICKING = " ticking"
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def parse_instant(text: str) -> datetime:
    # Before 3.11, fromisoformat knows no "Z", needs a colon in the offset, and takes 3 or 6 decimals.
    text = re.sub(r"(?:[Zz]| UTC)$", "+00:00", text.strip())
    text = re.sub(r"(:\d\d(?:\.\d+)?[+-]\d\d)(\d\d)$", r"\1:\2", text)
    return datetime.fromisoformat(re.sub(r"\.(\d+)", lambda match: "." + match[1][:6].ljust(6, "0"), text))


class Clock(NamedTuple):
    """The time that ``set_clock`` chose."""

    instant: datetime
    ticking_since: int | None  # The real time in nanoseconds, or None for a clock that stands still.

    @classmethod
    def at(cls, when: str | datetime, tick: bool) -> Clock:
        cure = "write it like '2026-07-11T00:00:00Z', or pass a datetime with tzinfo"
        if not isinstance(when, (str, datetime)):
            raise TypeError(f"set_clock can't use {when!r}: {cure}")
        try:
            instant = parse_instant(when) if isinstance(when, str) else when
        except ValueError:
            raise ValueError(f"set_clock can't read {when!r} as a time: {cure}") from None
        if instant.utcoffset() is None:
            raise ValueError(f"{when!r} has no time zone, so it would differ between machines: {cure}")
        return cls(instant, clocks.wall_ns() if tick else None)

    def describe(self) -> str:
        return self.instant.isoformat() + ("" if self.ticking_since is None else _TICKING)

    @classmethod
    def described(cls, description: str) -> Clock:
        return cls.at(description.removesuffix(_TICKING), description.endswith(_TICKING))

    def variables(self) -> dict[str, str]:
        now = (self.instant - _EPOCH) // timedelta(microseconds=1) * 1000
        setting = f"fixed {now}"
        if self.ticking_since is not None:
            offset = now - self.ticking_since
            now = clocks.wall_ns() + offset
            setting = f"offset {offset}"
        seconds = now // 10**9
        return {
            "SKYREACH_CLOCK": setting,
            "SOURCE_DATE_EPOCH": str(seconds),
            "GIT_AUTHOR_DATE": f"@{seconds} +0000",
            "GIT_COMMITTER_DATE": f"@{seconds} +0000",
        }

    @staticmethod
    def node_options(users_own: str) -> str:
        escaped = SHIMS.replace("\\", "\\\\").replace('"', '\\"')
        return f'--require "{escaped}/clock.cjs" {users_own}'.rstrip()
