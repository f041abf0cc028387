"""Checks parsed data against a shape."""

import re
import types
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ..text.arguments import refuse_excess
from ..text.display import brief, first_few, hidden, indented, one_line
from ..text.matching import Contains, EllipsisSearch, missing_parts, refuse_unfinished

_SPARE_TRIES = 200_000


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
            if key in value:
                yield from mismatches(value[key], inner, doubts, below)
            else:
                yield f"{below}: missing; the keys there are {brief(list(value))}"
    elif isinstance(shape, (list, tuple)):
        yield from _list_mismatches(value, shape, doubts, path)
    elif wanted := unmet(value, shape, doubts):
        yield f"{where}: expected {wanted}, got {brief(value)}"


def _list_mismatches(items: Any, shape: Sequence[Any], doubts: list[str], path: str) -> Iterator[str]:
    """Do the work of ``mismatches`` for a shape that is a list, in which ``...`` is any number of items."""
    where = path or "the value"
    gaps = [index for index, inner in enumerate(shape) if inner is ...]
    wanted = "a list" if gaps else f"a list of {len(shape)}"
    if not isinstance(items, (list, tuple)):
        yield f"{where}: expected {wanted}, got {brief(items)}"
        return
    if not gaps and len(items) == len(shape):
        for index, (item, inner) in enumerate(zip(items, shape, strict=True)):
            yield from mismatches(item, inner, doubts, f"{path}[{index}]")
        return
    if not gaps:
        yield f"{where}: expected {wanted}, got {len(items)}: {brief(items)}"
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
    if has_one_candidate and isinstance(inner, (Mapping, list, tuple, Contains)):
        yield from mismatches(items[stuck.position], inner, doubts, f"{path}[{stuck.position}]")


def list_search(
    items: Sequence[Any], shape: Sequence[Any], doubts: list[str], where: str = "the value"
) -> EllipsisSearch:
    """Return the search that matches these items with a list's shape."""
    return EllipsisSearch(
        pattern_size=len(shape),
        gaps=[index for index, inner in enumerate(shape) if inner is ...],
        size=len(items),
        fits=lambda index, position: not any(mismatches(items[position], shape[index], doubts)),
        spare_tries=_SPARE_TRIES,
        too_costly=lambda _: ValueError(
            f"{where}: the items between two ... nearly match in too many places: write fewer"
        ),
    )


def unmet(value: Any, leaf: Any, doubts: list[str]) -> str:
    """Describe what a shape without parts (a type, pattern, predicate or value) wants. Empty if it is met."""
    if typing.get_origin(leaf) in (typing.Union, types.UnionType):
        return str(leaf) if all(unmet(value, option, doubts) for option in typing.get_args(leaf)) else ""
    if typing.get_origin(leaf) is not None:
        # It is callable, and would pass for a predicate that any non-empty value satisfies.
        raise TypeError(f"a shape can't check {leaf}: use the bare type, a list of shapes, or a predicate")
    if isinstance(leaf, typing.NewType):
        # It is callable too, and returns whatever it is given.
        return unmet(value, leaf.__supertype__, doubts)
    if isinstance(leaf, type):
        fits = isinstance(value, leaf) and not (isinstance(value, bool) and leaf is int)
        return "" if fits else f"a value of type {leaf.__name__}"
    if isinstance(leaf, re.Pattern):
        return (
            ""
            if isinstance(value, str) and leaf.search(value)
            else f"text that matches {hidden(repr(leaf.pattern))}"
        )
    if isinstance(leaf, Contains):
        missing = missing_parts(leaf, value if isinstance(value, str) else "")
        return f"text that contains {' and '.join(map(brief, missing))}" if missing else ""
    if callable(leaf):
        return _unsatisfied(value, leaf, doubts)
    is_other_kind = isinstance(leaf, (int, float)) and isinstance(leaf, bool) != isinstance(value, bool)
    return brief(leaf) if is_other_kind or leaf != value else ""


def _unsatisfied(value: Any, predicate: Callable[[Any], object], doubts: list[str]) -> str:
    """Call the predicate, and describe what it wants. Return nothing if the value satisfies it."""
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
