"""How much input the kit takes. docs/limits.rst states each of these."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

MOST_READ = 256 << 20  # Bytes, for one file that is parsed, and for one snapshot of a file or folder.
MOST_COMPARED = 4 << 30  # Bytes, for one scan of a folder, and for one layout.
DEEPEST = 200  # Levels of folders or data. Python's own limit on recursion isn't far above that.
MOST_REPEATED = 2_000_000  # Values that stand in data again through an alias.


def readable_limit(size: int) -> str:
    return f"{size >> 30} GiB" if size >> 30 else f"{size >> 20} MiB"


def plain_parts(value: Any) -> list[Any] | None:
    if isinstance(value, str):
        return [None] * (len(value) // 100) or None  # A long text counts as many values.
    if isinstance(value, Mapping):
        return [*value, *value.values()]
    return list(value) if isinstance(value, (list, tuple)) else None


def refuse_excess(data: Any, what: str, parts: Callable[[Any], Iterable[Any] | None] = plain_parts) -> None:
    """Ten lines of YAML aliases can stand for a billion values, so a shared part is measured only once."""
    sizes: dict[int, tuple[int, Any]] = {}  # Each part is held, so that its id isn't reused.
    repeated = 0

    def size(value: Any, depth: int) -> int:
        nonlocal repeated
        if id(value) in sizes:
            repeated += sizes[id(value)][0]
            if repeated > MOST_REPEATED:
                raise ValueError(
                    f"{what} repeats over {MOST_REPEATED:,} values through aliases or shared parts: "
                    "check it as text, or check a part of it"
                )
        elif (inner := parts(value)) is None:
            return 1
        elif depth >= DEEPEST:
            raise too_deep(what)
        else:
            sizes[id(value)] = (1, value)
            sizes[id(value)] = (1 + sum([size(part, depth + 1) for part in inner]), value)
        return sizes[id(value)][0]

    size(data, 0)


def too_deep(what: str) -> ValueError:
    return ValueError(f"{what} is nested more than {DEEPEST} levels deep: check it in parts, or as text")
