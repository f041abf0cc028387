"""The commonest predicate on text."""

from __future__ import annotations

import inspect
import io
import itertools
import os
from collections.abc import AsyncIterator, Callable, Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import NamedTuple

from .arguments import StrPath, as_word
from .display import brief

__unittest = __tracebackhide__ = True


class Contains:
    """A predicate on text: each part occurs in it, in any order. A failure names the parts that are missing.

    Use it for a stream or a line in ``assertExit``, in a shape, or in ``expect_screen``.

    :param parts: Strings and paths, taken literally.
    :raises ValueError: If there is no part, or one is empty, since any text would pass.
    """

    def __init__(self, *parts: StrPath) -> None:
        self._parts = tuple(map(_checked_part, parts))
        if not self._parts or "" in self._parts:
            raise ValueError(f"{self!r} would accept any text: give one or more parts, none of them empty")

    def __call__(self, text: str) -> bool:
        # In a list or a mapping, `in` would look for an item.
        return isinstance(text, str) and not missing_parts(self, text)

    def __repr__(self) -> str:
        return f"Contains({', '.join(map(brief, self._parts))})"


def _checked_part(part: StrPath) -> str:
    if isinstance(part, str):
        return part  # Unlike a command's word, it may hold a NUL.
    if isinstance(part, os.PathLike | list | tuple | int | float):
        return as_word(part, "Contains")
    raise TypeError(f"Contains takes strings and paths, not {brief(part)}")


def parts_of(contains: Contains) -> tuple[str, ...]:
    return contains._parts


def missing_parts(contains: Contains, text: str) -> list[str]:
    return [part for part in parts_of(contains) if part not in text]


# Refuses what a test's function returns in place of doing its work, since such a value is always true.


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


# Matches a sequence against a pattern in which ... stands for any number of items.
#
# The items of the pattern between two ... are a run. Each run takes the earliest position where it fits.
# That leaves the most room for the runs after it, so the search never has to go back.

_TRIES_FOR_EACH_ITEM = 50
_LONG_ATTEMPT = 8


class Stuck(NamedTuple):
    """An item of the pattern that fits nowhere."""

    item: int  # Its index in the pattern.
    position: int  # In the sequence: where the items before it came nearest to fitting.
    could_be_later: bool  # Whether it was also tried after that position.


@dataclass(kw_only=True)
class EllipsisSearch:
    """One search. It knows the pattern and the sequence only by their indexes."""

    pattern_size: int
    gaps: Sequence[int]  # The index of each ``...`` in the pattern.
    size: int  # Of the sequence.
    fits: Callable[[int, int], bool]  # Whether that item of the pattern matches the one at that position.
    spare_tries: int  # How often ``fits`` may be called, beyond an allowance for each item.
    too_costly: Callable[[int], Exception]  # Makes the error for the run that starts at that index.
    skips_repeats: bool = False  # Whether to rule out a position by what ended the last long attempt.

    def matches(self) -> bool:
        """Tell whether the whole sequence matches the whole pattern."""
        has_right_size = bool(self.gaps) or self.size == self.pattern_size
        return has_right_size and self.first_stuck(try_overhanging=False) is None

    def first_stuck(self, *, try_overhanging: bool = True) -> Stuck | None:
        """Return the first item of the pattern that fits nowhere, or None if each one fits.

        A pattern without ``...`` is compared with the start of the sequence. With ``try_overhanging``, a run
        is also tried where too few items are left for it, since it may come nearest to fitting there.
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
            if not try_overhanging:
                last = min(last, self.size - len(run))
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
            if self.skips_repeats and count > _LONG_ATTEMPT:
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
