"""Checks parsed data against a shape."""

import itertools
import re
import types
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..text.display import brief, first_few, indented, one_line
from ..text.limits import refuse_excess
from ..text.predicates import refuse_unfinished

__unittest = __tracebackhide__ = True

_TRIES_FOR_EACH_ITEM = 50
_SPARE_TRIES = 200_000
_LONG_ATTEMPT = 8


def check_shape(
    value: object, shape: object, failure: type[BaseException], warn: Callable[[str], None]
) -> None:
    doubts: list[str] = []
    refuse_excess(shape, "the shape")
    try:
        problems = first_few(list(mismatches(value, shape, doubts)))
    except RecursionError:
        raise ValueError("the shape contains itself: check the data in parts") from None
    if problems:
        raise failure(f"the data doesn't have the expected shape\n{indented(problems)}")
    if doubts:
        warn(doubts[0])


def mismatches(value: Any, shape: Any, doubts: list[str], path: str = "") -> Iterator[str]:
    """Yield a line for each place where the value departs from the shape.

    ``doubts`` gets a warning for each predicate that was satisfied, but probably by mistake.
    """
    where = path or "the value"
    if isinstance(shape, Mapping):
        if not isinstance(value, Mapping):
            yield f"{where}: expected a mapping, got {brief(value)}"
            return
        for key, inner in shape.items():
            below = f"{path}.{one_line(key)}" if path else one_line(key)
            if key in value:
                yield from mismatches(value[key], inner, doubts, below)
            else:
                yield f"{below}: missing; the keys there are {brief(list(value))}"
    elif isinstance(shape, (list, tuple)):
        yield from _list_mismatches(value, shape, doubts, path)
    elif wanted := _unmet(value, shape, doubts):
        yield f"{where}: expected {wanted}, got {brief(value)}"


def _list_mismatches(items: Any, shape: Sequence[Any], doubts: list[str], path: str) -> Iterator[str]:
    where = path or "the value"
    has_gaps = any(inner is ... for inner in shape)
    wanted = "a list" if has_gaps else f"a list of {len(shape)}"
    if not isinstance(items, (list, tuple)):
        yield f"{where}: expected {wanted}, got {brief(items)}"
        return
    if not has_gaps and len(items) == len(shape):
        for index, (item, inner) in enumerate(zip(items, shape, strict=True)):
            yield from mismatches(item, inner, doubts, f"{path}[{index}]")
        return
    if not has_gaps:
        yield f"{where}: expected {wanted}, got {len(items)}: {brief(items)}"
    stuck = _Search(items, shape, doubts, where).first_stuck()
    if stuck is None:
        return
    inner = shape[stuck.item]
    tried = f"from [{stuck.place}] on" if stuck.could_be_later else f"at [{stuck.place}]"
    yield (
        f"{where}: item {stuck.item} of the shape, {brief(inner)}, found no place {tried}; "
        f"what is left there is {brief(items[stuck.place :])}"
    )
    left = len(items) - stuck.place
    has_one_place = left == 1 if stuck.could_be_later else left > 0
    if has_one_place and isinstance(inner, (Mapping, list, tuple)):
        yield from mismatches(items[stuck.place], inner, doubts, f"{path}[{stuck.place}]")


class _Stuck(NamedTuple):
    """An item of a shape that fits nowhere."""

    item: int  # Its index in the shape.
    place: int  # In the list: where the items before it came nearest to fitting.
    could_be_later: bool


class _Search:
    """Each run between two ``...`` takes its earliest place. No later one could help, so none is tried."""

    def __init__(self, items: Sequence[Any], shape: Sequence[Any], doubts: list[str], where: str) -> None:
        self._doubts = doubts
        self._items = items
        self._shape = shape
        self._where = where
        self._tries_left = _TRIES_FOR_EACH_ITEM * (len(items) + len(shape)) + _SPARE_TRIES

    def first_stuck(self) -> _Stuck | None:
        size = len(self._items)
        gaps = [index for index, inner in enumerate(self._shape) if inner is ...]
        free = 0
        for before, after in itertools.pairwise([-1, *gaps, len(self._shape)]):
            run = range(before + 1, after)
            if before < 0:
                first = last = 0
            elif after == len(self._shape):
                first = last = max(free, size - len(run))
            else:
                first = free
                last = size
            place, count = self._best_place(run, first, last)
            if count < len(run):
                return _Stuck(run[count], place + count, could_be_later=first < last and count == 0)
            free = place + count
        return None

    def _best_place(self, run: range, first: int, last: int) -> tuple[int, int]:
        """The first place where the run fits, or else where most of it did; and how many items fit there."""
        best = first
        most = 0
        count = 0
        tried = first
        for place in range(first, last + 1):
            # In a repetitive list, what ended one long attempt ends the next: the same item of the shape,
            # or the same item of the list. So those two are looked at first.
            if count > _LONG_ATTEMPT:
                suspects = (count, tried + count - place)
                if not all(self._fits(run[step], place + step) for step in suspects if step >= 0):
                    continue
            tried = place
            count = 0
            while count < len(run) and self._fits(run[count], place + count):
                count += 1
            if count == len(run):
                return place, count
            if count > most:
                best = place
                most = count
        return best, most

    def _fits(self, index: int, place: int) -> bool:
        self._tries_left -= 1
        if self._tries_left < 0:
            raise ValueError(
                f"{self._where}: the items between two ... nearly match in too many places: write fewer"
            )
        return place < len(self._items) and not any(
            mismatches(self._items[place], self._shape[index], self._doubts)
        )


def _unmet(value: Any, leaf: Any, doubts: list[str]) -> str:
    """Describe the leaf if the value doesn't satisfy it."""
    if typing.get_origin(leaf) in (typing.Union, types.UnionType):
        return str(leaf) if all(_unmet(value, option, doubts) for option in typing.get_args(leaf)) else ""
    if typing.get_origin(leaf) is not None:
        # It is callable, and would pass for a predicate that any non-empty value satisfies.
        raise TypeError(f"a shape can't check {leaf}: use the bare type, a list of shapes, or a predicate")
    if isinstance(leaf, typing.NewType):
        # It is callable too, and returns whatever it is given.
        return _unmet(value, leaf.__supertype__, doubts)
    if isinstance(leaf, type):
        fits = isinstance(value, leaf) and not (isinstance(value, bool) and leaf is int)
        return "" if fits else f"a value of type {leaf.__name__}"
    if isinstance(leaf, re.Pattern):
        return "" if isinstance(value, str) and leaf.search(value) else f"text that matches {leaf.pattern!r}"
    if callable(leaf):
        return _unsatisfied(value, leaf, doubts)
    is_other_kind = isinstance(leaf, (int, float)) and isinstance(leaf, bool) != isinstance(value, bool)
    return brief(leaf) if is_other_kind or leaf != value else ""


def _unsatisfied(value: Any, predicate: Callable[[Any], object], doubts: list[str]) -> str:
    name = getattr(predicate, "__name__", predicate)
    try:
        answer = predicate(value)
        is_met = bool(answer)
    except Exception as error:
        return f"a value that satisfies {name} (it raised {brief(error)})"
    refuse_unfinished(answer, predicate, value)
    if isinstance(answer, (list, tuple, set)) and any(item is False for item in answer):
        doubts.append(
            f"the predicate {name} returned {brief(answer)}, which is true because it isn't empty: "
            "wrap that in all(...) or any(...)"
        )
    return "" if is_met else f"a value that satisfies {name}"
