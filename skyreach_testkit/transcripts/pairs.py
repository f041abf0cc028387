"""Finds the expected lines that an update can keep."""

import bisect
from typing import NamedTuple

from .match import Comparison

# Trying every pair of lines is quadratic, so in a long output a line meets only its neighbours.
_PAIRS = 200_000
NEIGHBOURS = 10


class Pair(NamedTuple):
    """An expected line, and the line of output that it matches."""

    expected: int
    printed: int


class _Series(NamedTuple):
    """Pairs that are in order on both sides, as a linked list."""

    last: Pair
    earlier: "_Series | None"


def reach(lines: int) -> int:
    """How far to look for each of that many lines."""
    return max(_PAIRS // max(lines, 1), NEIGHBOURS)


def matching_pairs(failure: Comparison) -> list[Pair]:
    """The longest series of expected lines that match in order."""
    pairs = []
    link = _longest_series(failure)
    following = failure.size
    while link is not None:
        at, index = link.last
        if failure.wildcards and at > failure.wildcards[0]:
            # Of two equal lines take the later, and leave the earlier to the wildcard.
            index = next(later for later in reversed(range(index, following)) if failure.matches(at, later))
        pairs.append(Pair(at, index))
        following = index
        link = link.earlier
    return pairs[::-1]


def _longest_series(failure: Comparison) -> _Series | None:
    count = len(failure.expected)
    wildcards = set(failure.wildcards)
    distance = reach(failure.size)
    # For each length from 1 on, the series of that length that ends at the lowest expected line.
    best: list[_Series] = []
    ends: list[int] = []  # Those lines.
    for index in range(failure.size):
        # Where the line would be after the last match, after no change, and counted from the end.
        near: set[int] = set()
        for place in (ends[-1] if ends else 0, index, index + count - failure.size):
            near.update(range(max(place - distance, 0), min(place + distance, count)))
        for at in sorted(near - wildcards, reverse=True):
            shorter = bisect.bisect_left(ends, at)
            is_known = shorter < len(ends) and ends[shorter] == at
            if is_known or not failure.matches(at, index):
                continue
            series = _Series(Pair(at, index), best[shorter - 1] if shorter else None)
            if shorter == len(ends):
                best.append(series)
                ends.append(at)
            else:
                best[shorter] = series
                ends[shorter] = at
    return best[-1] if best else None
