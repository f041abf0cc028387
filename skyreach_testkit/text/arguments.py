"""Checks on what callers pass where a list of words or paths is expected."""

import os
from collections.abc import Iterable
from typing import TypeAlias, TypeVar

from .display import brief

StrPath: TypeAlias = str | os.PathLike[str]
_Item = TypeVar("_Item")


def as_list(items: Iterable[_Item], what: str) -> list[_Item]:
    """Copy a list. A lone string is iterable too, and would be taken letter by letter."""
    if isinstance(items, (str, bytes, os.PathLike)) or not isinstance(items, Iterable):
        raise TypeError(f"{what} must be a list, not one {type(items).__name__}: write [{brief(items)}]")
    return list(items)


def as_words(items: Iterable[StrPath], what: str) -> list[str]:
    return [as_word(item, what) for item in as_list(items, what)]


def as_word(item: StrPath | bytes, what: str) -> str:
    if not isinstance(item, (str, bytes, os.PathLike)):
        raise TypeError(f"{what} takes strings and paths, not {brief(item)}: convert it with str()")
    word = os.fsdecode(item)
    if "\0" in word:
        raise ValueError(f"{what} can't hold a NUL character, as {brief(word)} does")
    return word


def as_bytes(content: str | bytes, what: str) -> bytes:
    if isinstance(content, str):
        return content.encode("utf-8", "surrogateescape")
    if isinstance(content, (bytes, bytearray)):
        return bytes(content)
    raise TypeError(f"{what} must be str or bytes, not {type(content).__name__}")


def as_program_name(name: str, what: str) -> str:
    if not isinstance(name, str) or name in ("", ".", "..") or "/" in name or "\0" in name:
        raise ValueError(f"{what} is named like a program on PATH, such as 'git', not {name!r}")
    return name
