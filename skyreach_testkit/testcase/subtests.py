"""How a subtest's parameters are spelled in the names of its snapshots."""

import dataclasses
import datetime
import enum
import numbers
import os
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..snapshots.names import Label
from ..text.display import decode


class Subtest(NamedTuple):
    """The arguments of one ``subTest``."""

    message: tuple[object, ...]
    parameters: Mapping[str, object]


def subtest_label(subtest: Subtest) -> Label:
    """Return the subtest's part of a snapshot's name, and the one that version 0.1 gave it."""

    def spelled(other: Callable[[object], str]) -> str:
        named = [f"{name}={_spelling(value, other)}" for name, value in subtest.parameters.items()]
        return ",".join([*(_spelling(value, other) for value in subtest.message), *named])

    try:
        return Label(spelled(_by_value), spelled(_by_type))
    except RecursionError:  # A dataclass that holds itself.
        return Label(spelled(_by_type), spelled(_by_type))


def _spelling(value: object, other: Callable[[object], str]) -> str:
    if value is None or isinstance(value, (str, int, float, os.PathLike)):
        return str(value)
    if isinstance(value, (list, tuple)):
        return "+".join(_spelling(item, other) for item in value)
    if isinstance(value, Mapping):
        return "+".join(f"{_spelling(key, other)}={_spelling(item, other)}" for key, item in value.items())
    return other(value)


def _by_type(value: object) -> str:
    """Spell a value by its name or its type's. The default repr() has an address, which varies."""
    return str(getattr(value, "__name__", type(value).__name__))


def _by_value(value: object) -> str:
    import uuid  # Only now, since it is slow to import.

    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name or value.value}"
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat().replace(":", "")  # With its colons it would be redacted as a timestamp.
    if isinstance(value, (bytes, bytearray)):
        return decode(bytes(value))
    if isinstance(value, (numbers.Number, datetime.timedelta, uuid.UUID, range)):
        return str(value)
    if isinstance(value, re.Pattern):
        return _spelling(value.pattern, _by_value)
    if isinstance(value, (set, frozenset)):
        return "+".join(sorted(_spelling(item, _by_value) for item in value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _spelling([getattr(value, f.name) for f in dataclasses.fields(value) if f.repr], _by_value)
    return _by_type(value)
