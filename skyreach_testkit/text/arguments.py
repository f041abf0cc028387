"""What tests pass to the kit: words, paths and lists of them, and how much input it takes at most."""

from __future__ import annotations

import inspect
import os
import re
import shlex
import threading
from collections.abc import Callable, Iterable, Mapping
from types import EllipsisType
from typing import Any, TypeAlias, TypeVar

from .display import brief

StrPath: TypeAlias = str | os.PathLike[str]
_Item = TypeVar("_Item")

_QUOTED = r"""\\.|'[^']*'|"[^"$`]*\""""
_SHELL_SYNTAX = r"[|&;<>()$`*?\n]|(^|\s)[~#]|^\s*\w+="
_LONGEST_ADVICE = 2000


# Words, paths and lists. Each error says what to write instead.


def as_list(items: Iterable[_Item], what: str) -> list[_Item]:
    """Copy a list. A lone string is iterable too, and would be taken letter by letter."""
    if isinstance(items, (str, bytes, os.PathLike)):
        raise _not_a_list(items, what, [os.fsdecode(items)] if items else [])
    if not isinstance(items, Iterable):
        raise _not_a_list(items, what, [] if items is None else [items])
    return list(items)


def as_words(items: Iterable[StrPath], what: str) -> list[str]:
    """Copy a list of strings and paths, such as globs, as strings."""
    if isinstance(items, (int, float)):
        raise _not_a_list(items, what, [str(items)])
    return [as_word(item, what) for item in as_list(items, what)]


def as_lines(items: Iterable[str], what: str) -> list[str]:
    """Do as ``as_words`` for a list of lines. The advice for one string splits it into its lines."""
    if isinstance(items, (str, bytes)):
        raise _not_a_list(items, what, os.fsdecode(items).splitlines())
    return as_words(items, what)


def as_command(items: Iterable[StrPath], what: str, *, is_entry: bool = False) -> list[str]:
    """Do as ``as_words`` for a command's words. The advice for one string reads it as a shell would.

    ``is_entry`` says that arguments will follow these words.
    """
    if not isinstance(items, (str, bytes)):
        return as_words(items, what)
    line = os.fsdecode(items).strip()
    try:
        words = shlex.split(line)
    except ValueError:  # A lone quote, as in "say it's done".
        words = line.split()
    if not re.search(_SHELL_SYNTAX, re.sub(_QUOTED, "_", line)):
        raise _not_a_list(items, what, words)
    in_shell = ["sh", "-c", f'{line} "$@"', "sh"] if is_entry else ["sh", "-c", line]
    condition = "" if is_entry else ", with no entry before it"
    raise TypeError(
        f"{_not_a_list(items, what, words)}\n"
        f"No shell reads those words. For one to read the line{condition}, "
        f"write {brief(in_shell, _LONGEST_ADVICE)}"
    )


def _not_a_list(given: object, what: str, instead: object) -> TypeError:
    kind = "None" if given is None else f"one {type(given).__name__}"
    return TypeError(f"{what} must be a list, not {kind}: write {brief(instead, _LONGEST_ADVICE)}")


def as_word(item: StrPath | bytes, what: str) -> str:
    if not isinstance(item, (str, bytes, os.PathLike)):
        if isinstance(item, Iterable):
            cure = "give its items one by one, as a * before it does"
        else:
            cure = "leave it out" if item is None else "convert it with str()"
        raise TypeError(f"{what} takes strings and paths, not {brief(item)}: {cure}")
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


def is_glob(name: str) -> bool:
    return "*" in name or "?" in name or "[" in name


# Limits on the size of input. docs/limits.rst states each of these.

_MIB = 1024 * 1024
_GIB = 1024 * _MIB
_CHARACTERS_IN_A_VALUE = 100  # A long text counts as many values.

MOST_READ = 256 * _MIB  # Bytes, for one file that is parsed, and for one snapshot of a file or folder.
MOST_COMPARED = 4 * _GIB  # Bytes, for one scan of a folder, and for one layout.
DEEPEST = 200  # Levels of folders or data. Python's own limit on recursion isn't far above that.
MOST_REPEATED = 2_000_000  # Values that stand in data again through an alias.


def readable_limit(size: int) -> str:
    return f"{size // _GIB} GiB" if size >= _GIB else f"{size // _MIB} MiB"


def plain_parts(value: Any) -> list[Any] | None:
    """What a value holds, or None if it holds nothing else."""
    if isinstance(value, str):
        count = len(value) // _CHARACTERS_IN_A_VALUE
        return [None] * count if count else None
    if isinstance(value, Mapping):
        return [*value, *value.values()]
    return list(value) if isinstance(value, (list, tuple)) else None


def refuse_excess(data: Any, what: str, parts: Callable[[Any], Iterable[Any] | None] = plain_parts) -> None:
    """Raise ``ValueError`` if the data is nested too deeply, or repeats too many values.

    Ten lines of YAML aliases can stand for a billion values, so a shared part is measured only once.
    """
    sizes: dict[int, int] = {}  # By id.
    held = []  # So that no id is reused.
    repeated = 0

    def size(value: Any, depth: int) -> int:
        nonlocal repeated
        if id(value) in sizes:
            repeated += sizes[id(value)]
            if repeated > MOST_REPEATED:
                raise ValueError(
                    f"{what} repeats over {MOST_REPEATED:,} values through aliases or shared parts: "
                    "check it as text, or check a part of it"
                )
            return sizes[id(value)]
        inner = parts(value)
        if inner is None:
            return 1
        if depth >= DEEPEST:
            raise too_deep(what)
        held.append(value)
        sizes[id(value)] = 1  # What it counts for where it holds itself.
        sizes[id(value)] = 1 + sum([size(part, depth + 1) for part in inner])
        return sizes[id(value)]

    size(data, 0)


def too_deep(what: str) -> ValueError:
    return ValueError(f"{what} is nested more than {DEEPEST} levels deep: check it in parts, or as text")


# The docstring of a wrapper that takes the same arguments as what it wraps.

_Wrapper = TypeVar("_Wrapper", bound=Callable[..., object])


def with_details_of(wrapped: Callable[..., object]) -> Callable[[_Wrapper], _Wrapper]:
    """Adds all but the first paragraph of that function's docstring to the decorated one's."""

    def decorate(wrapper: _Wrapper) -> _Wrapper:
        _, _, details = (inspect.getdoc(wrapped) or "").partition("\n\n")
        wrapper.__doc__ = f"{inspect.getdoc(wrapper)}\n\n{details}"
        return wrapper

    return decorate


def checked_timeout(timeout: float | EllipsisType | None, default: float | None = None) -> float | None:
    if isinstance(timeout, EllipsisType):
        return default
    if timeout is not None and (not isinstance(timeout, (int, float)) or not timeout >= 0):
        raise ValueError(f"timeout must be a number of seconds, or None for no limit, not {timeout!r}")
    return None if timeout is None or timeout > threading.TIMEOUT_MAX else timeout
