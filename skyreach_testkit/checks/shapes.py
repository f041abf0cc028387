"""Checks parsed data against a shape."""

import re
import types
import typing
from collections.abc import Iterator, Mapping
from typing import Any

from ..text.display import brief, first_few, indented

__unittest = __tracebackhide__ = True


def check_shape(value: object, shape: object, failure: type[BaseException]) -> None:
    if problems := first_few(list(mismatches(value, shape))):
        raise failure(f"the data doesn't have the expected shape\n{indented(problems)}")


def mismatches(value: Any, shape: Any, path: str = "") -> Iterator[str]:
    """Yield a line for each place where the value departs from the shape."""
    where = path or "the value"
    if isinstance(shape, Mapping):
        if not isinstance(value, Mapping):
            yield f"{where}: expected a mapping, got {brief(value)}"
            return
        for key, inner in shape.items():
            below = f"{path}.{key}" if path else str(key)
            if key in value:
                yield from mismatches(value[key], inner, below)
            else:
                yield f"{below}: missing; the keys there are {brief(list(value))}"
    elif isinstance(shape, (list, tuple)):
        if not isinstance(value, (list, tuple)) or len(value) != len(shape):
            size = f"{len(value)}: " if isinstance(value, (list, tuple)) else ""
            yield f"{where}: expected a list of {len(shape)}, got {size}{brief(value)}"
            return
        for index, (item, inner) in enumerate(zip(value, shape, strict=True)):
            yield from mismatches(item, inner, f"{path}[{index}]")
    elif wanted := _unmet(value, shape):
        yield f"{where}: expected {wanted}, got {brief(value)}"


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
            return "" if leaf(value) else wanted
        except Exception as error:
            return f"{wanted} (it raised {brief(error)})"
    is_other_kind = isinstance(leaf, (int, float)) and isinstance(leaf, bool) != isinstance(value, bool)
    return brief(leaf) if is_other_kind or leaf != value else ""
