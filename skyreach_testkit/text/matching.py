"""What the checks, the waits and the transcripts share when they match output with what a test expects.

That is ``Contains`` and ``Lacks``, guards for a test's predicates, and patterns with ``...`` in them.
"""

from __future__ import annotations

import bisect
import functools
import inspect
import io
import itertools
import os
from collections.abc import AsyncIterator, Callable, Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import NamedTuple

from .arguments import StrPath, as_word
from .display import as_printed, brief

_TRIES_FOR_EACH_ITEM = 50
_LONG_ATTEMPT = 8
# Trying every pair is quadratic, so in a long sequence an item is compared only with its neighbours.
_MOST_COMPARISONS = 200_000
NEIGHBOURS = 10


# Predicates.


class _TextParts:
    """A predicate on text that looks for some literal parts."""

    def __init__(self, *parts: StrPath) -> None:
        self._parts = tuple(_checked_part(part, type(self).__name__) for part in parts)
        if not self._parts or "" in self._parts:
            raise ValueError(
                f"{self!r} would accept any text, or none: give one or more parts, and no empty one"
            )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(brief, self._parts))})"


class Contains(_TextParts):
    """A predicate on text: each part occurs in it, in any order. A failure names the parts that are missing.

    Use it for a stream or a line in ``assertExit``, in a shape, or in ``expect_screen``.

    :param parts: Strings and paths, taken literally.
    :raises ValueError: If there is no part, or one is empty, since any text would pass.
    """

    def __call__(self, text: str) -> bool:
        # In a list or a mapping, `in` would look for an item.
        return isinstance(text, str) and all(part in text for part in self._parts)


class Lacks(_TextParts):
    """A predicate on text: no part occurs in it. A failure shows the line that has one.

    It goes wherever ``Contains`` does. A value that isn't text doesn't satisfy it.

    :param parts: Strings and paths, taken literally.
    :raises ValueError: If there is no part, or one is empty.
    """

    _other_form: Callable[[str], str] | None = None

    def __call__(self, text: str) -> bool:
        return isinstance(text, str) and not parts_found(self, text)


def _checked_part(part: StrPath, what: str) -> str:
    if isinstance(part, bytes):
        raise TypeError(f"{what} takes strings and paths, not {brief(part)}: use a compiled pattern of bytes")
    return part if isinstance(part, str) else as_printed(as_word(part, what))  # Text may hold a NUL.


def parts_of(predicate: Contains | Lacks) -> tuple[str, ...]:
    return predicate._parts


def parts_found(lacks: Lacks, text: str) -> dict[str, str]:
    """Return each forbidden part that occurs, with the form of the text that has it."""
    forms = [lacks._other_form(text), text] if lacks._other_form else [text]
    return {part: form for part in lacks._parts for form in forms if part in form}


def searching_also(lacks: Lacks, other_form: Callable[[str], str]) -> Lacks:
    """Return a ``Lacks`` whose parts must not occur in that other form of the text either."""
    stricter = Lacks(*lacks._parts)
    stricter._other_form = other_form
    return stricter


def has_own_eq(shape: object) -> bool:
    """Tell whether the shape's class defines ``==``, as the matchers of other libraries do."""
    return type(shape).__eq__ is not object.__eq__


def refuse_unfinished(answer: object, predicate: object, value: object = None) -> None:
    """Raise ``TypeError`` if a predicate's answer is a coroutine, an uncalled method or an iterator.

    Call this after each predicate, outside any ``try`` that takes an error for "no".
    """
    name = getattr(predicate, "__name__", None) or repr(predicate)
    if inspect.isawaitable(answer) or isinstance(answer, AsyncIterator):
        if inspect.iscoroutine(answer):
            answer.close()  # Or Python would add a warning of its own.
        raise TypeError(
            f"the predicate {name} is async, so it never ran, and any value would pass: "
            "make it a plain function"
        )
    owner = getattr(answer, "__self__", None) if inspect.isroutine(answer) else None
    # Any other method may be what the predicate looked for, as with getattr().
    if owner is not None and (owner is value or isinstance(owner, (str, bytes, os.PathLike))):
        method = getattr(answer, "__name__", "method")
        raise TypeError(
            f"a predicate returned the method {method}, which is true for any value: "
            f"call it, as in value.{method}()"
        )
    # An open file is an iterator too, but to get one is an answer.
    is_always_true = not isinstance(answer, (io.IOBase, Sized)) and not hasattr(answer, "__bool__")
    if isinstance(answer, Iterator) and is_always_true:
        raise TypeError(
            f"the predicate {name} returned a {type(answer).__name__}, which is true whatever it holds: "
            "wrap that in all(...) or any(...)"
        )


# Patterns with gaps: whether a sequence matches one.


class Stuck(NamedTuple):
    """An item of the pattern that fits nowhere."""

    item: int  # Its index in the pattern.
    position: int  # In the sequence: where the items before it came nearest to fitting.
    could_be_later: bool  # Whether it was also tried after that position.


@dataclass(kw_only=True)
class EllipsisSearch:
    """Matches a sequence with a pattern that may have gaps. It knows both only by their indexes.

    The items of the pattern between two gaps are a run. Each run takes the earliest position where it fits.
    That leaves the most room for the runs after it, so the search never has to go back.
    """

    pattern_size: int
    gaps: Sequence[int]  # The index of each ``...`` in the pattern.
    size: int  # Of the sequence.
    fits: Callable[[int, int], bool]  # Whether that item of the pattern matches the one at that position.
    spare_tries: int  # How often ``fits`` may be called, beyond an allowance for each item.
    too_costly: Callable[[int], Exception]  # Makes the error for the run that starts at that index.

    def matches(self) -> bool:
        """Tell whether the whole sequence matches the whole pattern."""
        has_right_size = bool(self.gaps) or self.size == self.pattern_size
        return has_right_size and self.first_stuck() is None

    def first_stuck(self) -> Stuck | None:
        """Return the first item of the pattern that fits nowhere, or None if each one fits.

        A pattern without ``...`` is compared with the start of the sequence.
        """
        self._tries_left = _TRIES_FOR_EACH_ITEM * (self.size + self.pattern_size) + self.spare_tries
        free = 0
        for before, after in itertools.pairwise([-1, *self.gaps, self.pattern_size]):
            run = range(before + 1, after)
            if before < 0:
                first = last = 0
            elif after == self.pattern_size:
                first = last = max(free, self.size - len(run))
            else:
                first, last = free, self.size
            position, count = self._best_position(run, first, last)
            if count < len(run):
                return Stuck(run[count], position + count, could_be_later=first < last and count == 0)
            free = position + count
        return None

    def _best_position(self, run: range, first: int, last: int) -> tuple[int, int]:
        """Return the first position where the run fits, or else where most of it does, and how much fits."""
        best = tried = first
        most = count = 0
        for position in range(first, last + 1):
            # In a repetitive sequence, what ended one long attempt ends the next: the same item of the
            # pattern, or the same item of the sequence. So those two are looked at first.
            if count > _LONG_ATTEMPT:
                suspects = (count, tried + count - position)
                if not all(self._try(run, step, position) for step in suspects if step >= 0):
                    continue
            tried = position
            count = 0
            while count < len(run) and self._try(run, count, position):
                count += 1
            if count == len(run):
                return position, count
            if count > most:
                best, most = position, count
        return best, most

    def _try(self, run: range, step: int, position: int) -> bool:
        """Tell whether the run's item number ``step`` fits when the run starts at ``position``."""
        self._tries_left -= 1
        if self._tries_left < 0:
            raise self.too_costly(run.start)
        return position + step < self.size and self.fits(run[step], position + step)


# Patterns with gaps: where a sequence that doesn't match one differs from it.


class _Chain(NamedTuple):
    """A linked list of items, each with a position that it fits. Both rise from link to link."""

    item: int
    position: int
    earlier: _Chain | None


def unmatched_stretches(search: EllipsisSearch) -> list[tuple[range, range]]:
    """Pair as many items as possible with positions that they fit, and return what lies between the pairs.

    Each stretch has some items of the pattern and some positions, and both may be none. Every stretch but
    the last is followed by a pair: the item ``items.stop`` fits at ``positions.stop``.
    """
    stretches = []
    next_item, next_position = search.pattern_size, search.size
    link = _longest_chain(search)
    while link is not None:
        item, position, link = link
        if search.gaps and item > search.gaps[0]:
            position = _place_in_run(search, item, range(position, next_position))
        stretches.append((range(item + 1, next_item), range(position + 1, next_position)))
        next_item, next_position = item, position
    return [(range(next_item), range(next_position)), *reversed(stretches)]


def _place_in_run(search: EllipsisSearch, item: int, positions: range) -> int:
    """Choose the position that keeps an item after a gap together with its run. The first is known to fit."""
    gaps_before = bisect.bisect(search.gaps, item)
    gap = search.gaps[gaps_before - 1]
    if item + 1 not in search.gaps[gaps_before : gaps_before + 1]:  # The run goes on, or is the last.
        return next(position for position in reversed(positions) if search.fits(item, position))
    for position in positions[: _search_distance(search.pattern_size)]:
        if all(back <= position and search.fits(item - back, position - back) for back in range(item - gap)):
            return position
    return positions.start


def _longest_chain(search: EllipsisSearch) -> _Chain | None:
    """Find a longest common subsequence of the pattern and the sequence, or None if no item fits."""
    count = search.pattern_size
    gaps = set(search.gaps)
    distance = _search_distance(search.size)
    # For each length from 1 on, the chain of that length that ends at the lowest item.
    best: list[_Chain] = []
    ends: list[int] = []  # Those items.
    for position in range(search.size):
        # Where its item would be after the last pair, after no change, and counted from the end.
        near: set[int] = set()
        for place in (ends[-1] if ends else 0, position, position + count - search.size):
            near.update(range(max(place - distance, 0), min(place + distance, count)))
        for item in sorted(near - gaps, reverse=True):
            shorter = bisect.bisect_left(ends, item)
            is_known = shorter < len(ends) and ends[shorter] == item
            if not is_known and search.fits(item, position):
                # Each of these replaces the chain of its length, or adds the first of that length.
                best[shorter : shorter + 1] = [_Chain(item, position, best[shorter - 1] if shorter else None)]
                ends[shorter : shorter + 1] = [item]
    return best[-1] if best else None


def _search_distance(searches: int) -> int:
    """Return how far each of this many searches may look."""
    return max(_MOST_COMPARISONS // max(searches, 1), NEIGHBOURS)


def nearest_positions(
    search: EllipsisSearch, items: range, positions: range, likeness: Callable[[int, int], float]
) -> dict[int, int]:
    """Return the position that each item of an unmatched stretch was probably meant for, while any are left.

    The stretch must have a gap. A run between two gaps starts where ``likeness(item, position)`` is highest.
    """
    gaps = set(search.gaps).intersection(items)
    last_gap = max(gaps)
    nearest = {}
    position = positions.start
    for item in items:
        if item in gaps or position == positions.stop:
            continue
        if item > last_gap:
            position = max(position, positions.stop - (items.stop - item))
        elif item - 1 in gaps:
            near = range(position, positions.stop)[: _search_distance(search.pattern_size)]
            position = max(near, key=functools.partial(likeness, item))
        nearest[item] = position
        position += 1
    return nearest
