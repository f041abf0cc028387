"""How much input the kit takes. docs/limits.rst states each of these."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

__unittest = __tracebackhide__ = True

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
