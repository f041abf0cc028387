"""Checks parsed data against a shape."""

import itertools
import re
import types
import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..text.display import brief, first_few, indented, one_line
from ..text.limits import refuse_excess
from ..text.predicates import refuse_unfinished

__unittest = __tracebackhide__ = True


def check_shape(value: object, shape: object, failure: type[BaseException]) -> None:
    refuse_excess(shape, "the shape")
    try:
        problems = first_few(list(mismatches(value, shape)))
    except RecursionError:
        raise ValueError("the shape contains itself: check the data in parts") from None
    if problems:
        raise failure(f"the data doesn't have the expected shape\n{indented(problems)}")


def mismatches(value: Any, shape: Any, path: str = "") -> Iterator[str]:
    """Yield a line for each place where the value departs from the shape."""
    where = path or "the value"
    if isinstance(shape, Mapping):
        if not isinstance(value, Mapping):
            yield f"{where}: expected a mapping, got {brief(value)}"
            return
        for key, inner in shape.items():
            below = f"{path}.{one_line(key)}" if path else one_line(key)
            if key in value:
                yield from mismatches(value[key], inner, below)
            else:
                yield f"{below}: missing; the keys there are {brief(list(value))}"
    elif isinstance(shape, (list, tuple)):
        has_gaps = any(inner is ... for inner in shape)
        if not isinstance(value, (list, tuple)):
            yield f"{where}: expected a list{'' if has_gaps else f' of {len(shape)}'}, got {brief(value)}"
        elif has_gaps or len(value) != len(shape):
            if not has_gaps:
                yield f"{where}: expected a list of {len(shape)}, got {len(value)}: {brief(value)}"
            if problem := _item_without_place(value, shape):
                yield f"{where}: {problem}"
        else:
            for index, (item, inner) in enumerate(zip(value, shape, strict=True)):
                yield from mismatches(item, inner, f"{path}[{index}]")
    elif wanted := _unmet(value, shape):
        yield f"{where}: expected {wanted}, got {brief(value)}"


def _item_without_place(items: Sequence[Any], shape: Sequence[Any]) -> str:
    """Each run between two ``...`` takes its earliest place. No later one could help, so none is tried."""

    def fitting(run: range, place: int) -> int:
        for at, index in enumerate(run, place):
            if at >= len(items) or any(mismatches(items[at], shape[index])):
                return at - place
        return len(run)

    gaps, free = [index for index, inner in enumerate(shape) if inner is ...], 0
    for before, after in itertools.pairwise([-1, *gaps, len(shape)]):
        run, floats = range(before + 1, after), before >= 0 and after < len(shape)
        first = free if floats or before < 0 else max(free, len(items) - len(run))
        most, stuck = 0, first
        for place in range(first, (len(items) if floats else first) + 1):
            if (count := fitting(run, place)) == len(run):
                free = place + count
                break
            if count > most:
                most, stuck = count, place + count
        else:
            tried = f"from [{stuck}] on" if floats and not most else f"at [{stuck}]"
            rest = f"what is left there is {brief(items[stuck:])}"
            return f"item {run[most]} of the shape, {brief(shape[run[most]])}, found no place {tried}; {rest}"
    return ""


def _unmet(value: Any, leaf: Any) -> str:
    """Describe the leaf if the value doesn't satisfy it."""
    if typing.get_origin(leaf) in (typing.Union, types.UnionType):
        return str(leaf) if all(_unmet(value, option) for option in typing.get_args(leaf)) else ""
    if typing.get_origin(leaf) is not None:
        # It is callable, and would pass for a predicate that any non-empty value satisfies.
        raise TypeError(f"a shape can't check {leaf}: use the bare type, a list of shapes, or a predicate")
    if isinstance(leaf, type):
        fits = isinstance(value, leaf) and not (isinstance(value, bool) and leaf is int)
        return "" if fits else f"a value of type {leaf.__name__}"
    if isinstance(leaf, re.Pattern):
        return "" if isinstance(value, str) and leaf.search(value) else f"text that matches {leaf.pattern!r}"
    if callable(leaf):
        wanted = f"a value that satisfies {getattr(leaf, '__name__', leaf)}"
        try:
            answer = leaf(value)
            is_met = bool(answer)
        except Exception as error:
            return f"{wanted} (it raised {brief(error)})"
        refuse_unfinished(answer, leaf)
        return "" if is_met else wanted
    is_other_kind = isinstance(leaf, (int, float)) and isinstance(leaf, bool) != isinstance(value, bool)
    return brief(leaf) if is_other_kind or leaf != value else ""
