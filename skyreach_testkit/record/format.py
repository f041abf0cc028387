"""The one definition of record.json: each field below is a key of that name.

Released keys never change. A later version may add one that has a default, which earlier versions ignore.
"""

import dataclasses
import functools
import types
import typing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

FORMAT = 1
RECORD = "record.json"
LOG = "commands.log"
# Starts the name of an empty file that says what a full disk kept out of the record.
OUTCOME_MARK = "outcome="
BUILD_REASON = "build_once made it"


@dataclass(kw_only=True)
class Command:
    """One command. ``exit_code`` and ``duration`` are None until it ends."""

    args: list[str]
    cwd: str
    input: str | None = None
    input_size: int
    env: dict[str, str | None] = field(default_factory=dict)
    withheld_env: list[str] = field(default_factory=list)
    project_files: list[str] = field(default_factory=list)  # The entry's words that were found there.
    imports_project: bool
    clock: str | None = None
    stubs: list[str] = field(default_factory=list)
    exit_code: int | None = None
    duration: float | None = None
    last_line: str | None = None  # Of its part of the log, once it has ended. Version 0.2 doesn't store it.


@dataclass(kw_only=True)
class Rerun:
    """Arguments for Python that run the test again, and the folder and PYTHONPATH that they need."""

    args: list[str] = field(default_factory=list)
    cwd: str
    import_root: str | None = None


@dataclass(kw_only=True)
class Diff:
    """How the commands changed a text file. It holds only while the file's content has that SHA-256."""

    digest: str
    text: str


@dataclass(kw_only=True)
class Record:
    """All that is known of one sandbox's test."""

    format: int
    test: str
    rerun: Rerun
    project: str
    repo: str
    isolated: bool = False
    layout: dict[str, str]
    written: dict[str, str] = field(default_factory=dict)  # Like ``layout``, for ``sandbox.write``.
    modes: dict[str, int] = field(default_factory=dict)  # The permission bits of the files in those two.
    diffs: dict[str, Diff] = field(default_factory=dict)
    outcome: str  # The value of an ``Outcome``. A later version may have more of those.
    failure: str | None = None
    env: dict[str, str | None] = field(default_factory=dict)
    withheld_env: list[str] = field(default_factory=list)
    builds: list[str] = field(default_factory=list)  # The names of those that it used.
    keep_reason: str | None = None
    advice: str | None = None
    ended: bool = False  # The test reached its end, and so ended its processes.
    commands: list[Command]


def checked(kind: Any, value: Any, key: str = "format") -> Any:
    """Turn parsed JSON into that type, or raise ``TypeError``."""
    outer = typing.get_origin(kind) or kind
    if outer in (types.UnionType, typing.Union):
        present, _ = typing.get_args(kind)  # Each union here is ``X | None``.
        return None if value is None else checked(present, value, key)
    if not isinstance(value, _parsed_as(outer)):
        raise TypeError(f"{key!r} is missing, or not of type {outer.__name__}")
    if dataclasses.is_dataclass(outer):
        return _checked_object(kind, value)
    if outer is dict:
        _, item_kind = typing.get_args(kind)
        return {name: checked(item_kind, item, name) for name, item in value.items()}
    if outer is list:
        [item_kind] = typing.get_args(kind)
        return [checked(item_kind, item, key) for item in value]
    return value


def _parsed_as(kind: Any) -> Any:
    """What ``json`` gives for a value of that type."""
    if dataclasses.is_dataclass(kind):
        return dict
    if kind is float:
        return (int, float)
    return kind


def _checked_object(kind: Any, data: dict[str, Any]) -> Any:
    fields = {}
    for key in _keys(kind):
        value = data.get(key.name)
        if key.is_required or value is not None:
            fields[key.name] = checked(key.kind, value, key.name)
    return kind(**fields)


class _Key(NamedTuple):
    """A field of one of the classes above."""

    name: str
    kind: Any
    is_required: bool


@functools.cache
def _keys(kind: Any) -> list[_Key]:
    hints = typing.get_type_hints(kind)
    keys = []
    for each in dataclasses.fields(kind):
        is_required = each.default is dataclasses.MISSING and each.default_factory is dataclasses.MISSING
        keys.append(_Key(each.name, hints[each.name], is_required))
    return keys
