"""The commonest predicate on text."""

import os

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
