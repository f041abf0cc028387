"""Checks a value against a shape. This is the one matcher behind ``assertShape`` and ``assertExit``."""

import collections
import enum
import itertools
import os
import re
import types
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Final

from ..text.arguments import refuse_excess
from ..text.display import brief, first_few, hidden, indented, one_line, shortened
from ..text.matching import (
    Contains,
    EllipsisSearch,
    Lacks,
    has_own_eq,
    parts_found,
    parts_of,
    refuse_unfinished,
)

_SPARE_TRIES = 200_000
_MOST_UNORDERED_TRIES = 1_000_000
_MOST_LISTED = 10
_PLAIN_TYPES = (str, bytes, int)  # Two equal values of one of these match the same shapes.
_ANY_ONE_LACKS = (
    "holds if any one item lacks its parts. To rule them out everywhere, give Lacks for the whole text"
)


class Marker(enum.Enum):
    """A word that has a meaning in one place only. Its value names that place."""

    ABSENT = "the shape of a key in a mapping"
    REFUSED = "the exit code in assertExit"

    def __repr__(self) -> str:
        return self.name


ABSENT: Final = Marker.ABSENT
REFUSED: Final = Marker.REFUSED


class Unordered:
    """The items of a list, or the lines of a stream, in any order. Each must match a different one.

    A failure lists what is missing and what is extra.

    :param items: Shapes of any kind. A ``...`` among them allows other items too.
    """

    def __init__(self, *items: object) -> None:
        for item in items:
            if isinstance(item, Iterator):
                raise TypeError(f"Unordered takes its items one by one: put a * before {brief(item)}")
        self._items = items

    def __repr__(self) -> str:
        return f"Unordered({', '.join(first_few([brief(item) for item in self._items]))})"


def items_of(shape: Unordered | Sequence[object]) -> Sequence[object]:
    return shape._items if isinstance(shape, Unordered) else shape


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
        if value and not shape:
            yield f"{where}: expected an empty mapping, got {brief(value)} (for any mapping, write dict)"
        for key, inner in shape.items():
            below = f"{path}.{one_line(key)}" if path else one_line(key)
            if inner is ABSENT:
                if key in value:
                    yield f"{below}: expected no such key, got {brief(value[key])}"
            elif key in value:
                yield from mismatches(value[key], inner, doubts, below)
            else:
                yield f"{below}: missing; the keys there are {brief(list(value))}"
    elif isinstance(shape, (list, tuple, Unordered)) and not isinstance(value, (list, tuple)):
        yield f"{where}: expected a list, got {brief(value)}"
    elif isinstance(shape, (list, tuple)):
        yield from _list_mismatches(value, shape, doubts, path)
    elif isinstance(shape, Unordered):
        yield from _unordered_mismatches(value, items_of(shape), doubts, path)
    elif isinstance(shape, Lacks) and isinstance(value, str):
        yield from (f"{where}: {_line_with(*found)}" for found in parts_found(shape, value).items())
    elif wanted := unmet(value, shape, doubts):
        yield f"{where}: expected {wanted}, got {brief(value)}"


def _line_with(part: str, text: str) -> str:
    """Say where a part that ``Lacks`` forbids first occurs, and quote that line."""
    start = text.index(part)
    number = text.count("\n", 0, start) + 1
    line = text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0]
    return f"expected no {brief(part)}, but line {number} has it: {one_line(shortened(line, 200))}"


# Lists.


def _fits(value: object, shape: object, doubts: list[str]) -> bool:
    # A search tries many lines that don't fit, and wording each mismatch would take most of its time.
    return bool(shape == value) if type(shape) is str else not any(mismatches(value, shape, doubts))


def _refuse_recorders(searched_for: Sequence[object]) -> None:
    """Raise if one of these shapes takes each value that it is tried on for one that the test expects."""
    for shape in searched_for:
        if type(shape).__module__.partition(".")[0] in ("syrupy", "inline_snapshot"):
            raise TypeError(
                "a snapshot can't stand in Unordered or between two ..., since it would store each item that "
                "is tried: let it stand for the whole stream or list, sorted if need be"
            )


def _list_mismatches(items: Any, shape: Sequence[Any], doubts: list[str], path: str) -> Iterator[str]:
    """Do the work of ``mismatches`` for a shape that is a list, in which ``...`` is any number of items."""
    where = path or "the value"
    gaps = [index for index, inner in enumerate(shape) if inner is ...]
    if any(isinstance(shape[gap + 1], Lacks) for gap, later in itertools.pairwise(gaps) if later == gap + 2):
        doubts.append(f"{where}: Lacks between two ... {_ANY_ONE_LACKS}")
    _refuse_recorders(shape[gaps[0] : gaps[-1]] if gaps else ())
    if not gaps and len(items) == len(shape):
        for index, (item, inner) in enumerate(zip(items, shape, strict=True)):
            yield from mismatches(item, inner, doubts, f"{path}[{index}]")
        return
    if not gaps:
        yield f"{where}: expected a list of {len(shape)}, got {len(items)}: {brief(items)}"
    stuck = list_search(items, shape, doubts, where).first_stuck()
    if stuck is None:
        return
    inner = shape[stuck.item]
    tried = f"from [{stuck.position}] on" if stuck.could_be_later else f"at [{stuck.position}]"
    yield (
        f"{where}: item {stuck.item} of the shape, {brief(inner)}, found no place {tried}; "
        f"what is left there is {brief(items[stuck.position :])}"
    )
    left = len(items) - stuck.position
    has_one_candidate = left == 1 if stuck.could_be_later else left > 0
    if has_one_candidate and isinstance(inner, (Mapping, list, tuple, Unordered, Contains, Lacks)):
        yield from mismatches(items[stuck.position], inner, doubts, f"{path}[{stuck.position}]")


def list_search(
    items: Sequence[Any], shape: Sequence[Any], doubts: list[str], where: str = "the value"
) -> EllipsisSearch:
    """Return the search that matches these items with a list's shape."""
    return EllipsisSearch(
        pattern_size=len(shape),
        gaps=[index for index, inner in enumerate(shape) if inner is ...],
        size=len(items),
        fits=lambda index, position: _fits(items[position], shape[index], doubts),
        spare_tries=_SPARE_TRIES,
        too_costly=lambda _: ValueError(
            f"{where}: the items between two ... nearly match in too many places: write fewer"
        ),
    )


def _unordered_mismatches(items: Any, shapes: Sequence[Any], doubts: list[str], path: str) -> Iterator[str]:
    """Do the work of ``mismatches`` for an ``Unordered``."""
    where = path or "the value"
    _refuse_recorders([shape for shape in shapes if type(shape) not in _PLAIN_TYPES])
    tries = itertools.count()

    def fits(index: int, position: int) -> bool:
        if next(tries) > _MOST_UNORDERED_TRIES + len(items):
            raise ValueError(f"{where}: Unordered has too many pairs to try: sort the items, and use a list")
        return _fits(items[position], shapes[index], doubts)

    wanted = [index for index, shape in enumerate(shapes) if shape is not ...]
    allows_others = len(wanted) < len(shapes)
    if allows_others and any(isinstance(shape, Lacks) for shape in shapes):
        doubts.append(f"{where}: in an Unordered with ..., Lacks {_ANY_ONE_LACKS}")
    free = dict.fromkeys(range(len(items)))  # The positions that no shape has taken, in order.
    missing = []
    if all(type(item) in _PLAIN_TYPES for item in items):
        # Plain shapes go first, by a lookup. Only equal items fit them, so none will have to give way.
        missing = _take_equal([shape for shape in shapes if type(shape) in _PLAIN_TYPES], items, free)
        wanted = [index for index in wanted if type(shapes[index]) not in _PLAIN_TYPES]
    owners: dict[int, int] = {}
    missing += [shapes[index] for index in wanted if not _find_place(index, owners, free, fits)]
    extra = [] if allows_others else [items[position] for position in free]
    for title, listed in (("missing", missing), ("extra", extra)):
        if shown := first_few([brief(each) for each in listed], _MOST_LISTED):
            yield f"{where}: {title}, in any order:\n{indented(shown)}"
    if len(missing) == len(free) == 1 and isinstance(missing[0], (Mapping, list, tuple, Unordered)):
        (position,) = free
        yield from mismatches(items[position], missing[0], doubts, f"{path}[{position}]")


def _take_equal(values: Sequence[object], items: Sequence[object], free: dict[int, None]) -> list[Any]:
    """Take the position of an equal item from ``free`` for each value, and return those that found none."""
    positions = collections.defaultdict(list)
    for position in reversed(free):
        positions[items[position]].append(position)
    missing = []
    for value in values:
        if positions[value]:
            del free[positions[value].pop()]
        else:
            missing.append(value)
    return missing


def _find_place(
    newcomer: int, owners: dict[int, int], free: dict[int, None], fits: Callable[[int, int], bool]
) -> bool:
    """Give a shape a position that it fits, and tell whether there was one. Shapes go by their indexes.

    ``owners`` has the shape at each position that is taken. If no free position fits, an owner gives way and
    moves to another that it fits, and so on: this is the augmenting path of a bipartite matching.
    """
    # For each owner that was reached: who wants its position, and which that is.
    claims: dict[int, tuple[int, int]] = {}
    queue, unreached = [newcomer], owners
    for shape in queue:
        position = next((each for each in free if fits(shape, each)), None)
        if position is not None:
            del free[position]
            owners[position] = shape
            while shape != newcomer:
                shape, position = claims[shape]
                owners[position] = shape
            return True
        for taken, owner in unreached.items():
            if fits(shape, taken):
                claims[owner] = (shape, taken)
                queue.append(owner)
        unreached = {taken: owner for taken, owner in unreached.items() if owner not in claims}
    return False


# Shapes without parts.


def unmet(value: Any, leaf: Any, doubts: list[str]) -> str:
    """Describe what a shape without parts (a type, pattern, predicate or value) wants. Empty if it is met."""
    if isinstance(leaf, Marker):
        raise TypeError(f"{leaf!r} can only be {leaf.value}")
    if typing.get_origin(leaf) in (typing.Union, types.UnionType):
        return str(leaf) if all(unmet(value, option, doubts) for option in typing.get_args(leaf)) else ""
    if typing.get_origin(leaf) is not None:
        # It is callable, and would pass for a predicate that any non-empty value satisfies.
        raise TypeError(f"a shape can't check {leaf}: use the bare type, a list of shapes, or a predicate")
    if isinstance(leaf, typing.NewType):
        # It is callable too, and returns whatever it is given.
        return unmet(value, leaf.__supertype__, doubts)
    if callable(leaf) and has_own_eq(leaf):
        # Some matchers can be called, or are classes. A predicate that is a method or a dataclass has an
        # __eq__ too, but declines to compare itself with data.
        kind: Any = type(leaf)
        answer = kind.__eq__(leaf, value) if isinstance(leaf, type) else leaf.__eq__(value)
        if answer is not NotImplemented:
            return "" if answer else brief(leaf)
    if isinstance(leaf, type):
        fits = isinstance(value, leaf) and not (isinstance(value, bool) and leaf is int)
        return "" if fits else f"a value of type {leaf.__name__}"
    if isinstance(leaf, re.Pattern):
        fits = isinstance(value, str if isinstance(leaf.pattern, str) else bytes) and bool(leaf.search(value))
        return "" if fits else f"text that matches {hidden(repr(leaf.pattern))}"
    if isinstance(leaf, Contains):
        missing = [part for part in parts_of(leaf) if not isinstance(value, str) or part not in value]
        return f"text that contains {' and '.join(map(brief, missing))}" if missing else ""
    if isinstance(leaf, os.PathLike) and isinstance(value, str):
        return unmet(value, os.fsdecode(leaf), doubts)
    if callable(leaf):
        return _unsatisfied(value, leaf, doubts)
    is_other_kind = isinstance(leaf, (int, float)) and isinstance(leaf, bool) != isinstance(value, bool)
    answer = not is_other_kind and leaf == value
    if not isinstance(answer, bool):  # It gets the same scrutiny as a predicate's.
        _question(answer, leaf, value, doubts)
    return "" if answer else brief(leaf)


def _unsatisfied(value: Any, predicate: Callable[[Any], object], doubts: list[str]) -> str:
    """Call the predicate, and describe what it wants. Return nothing if the value satisfies it."""
    name = getattr(predicate, "__name__", predicate)
    try:
        answer = predicate(value)
        is_met = bool(answer)
    except Exception as error:
        return f"a value that satisfies {name} (it raised {brief(error)})"
    _question(answer, predicate, value, doubts)
    return "" if is_met else f"a value that satisfies {name}"


def _question(answer: object, source: object, value: object, doubts: list[str]) -> None:
    """Raise, or add a doubt, if what a predicate or a matcher answered is true only by its form."""
    refuse_unfinished(answer, source, value)
    if isinstance(answer, (list, tuple, set)) and any(item is False for item in answer):
        doubts.append(
            f"the predicate {getattr(source, '__name__', source)} returned {brief(answer)}, which is true "
            "because it isn't empty: wrap that in all(...) or any(...)"
        )
