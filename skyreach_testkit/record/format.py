"""The one definition of record.json: each field below is a key of that name.

Released keys never change. A later version may add one that has a default, which earlier versions ignore.
"""

import dataclasses
import functools
import types
import typing
from dataclasses import dataclass, field
from typing import Any

FORMAT = 1
RECORD, LOG = "record.json", "commands.log"
RUNNING = "running"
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
    diffs: dict[str, Diff] = field(default_factory=dict)
    outcome: str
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
    outer, inner = typing.get_origin(kind) or kind, typing.get_args(kind)
    if outer in (types.UnionType, typing.Union):
        return None if value is None else checked(inner[0], value, key)
    is_object = dataclasses.is_dataclass(outer)
    allowed: Any = dict if is_object else (int, float) if outer is float else outer
    if not isinstance(value, allowed):
        raise TypeError(f"{key!r} is missing, or not of type {outer.__name__}")
    if is_object:
        given = [(n, t) for n, t, is_needed in _keys(kind) if is_needed or value.get(n) is not None]
        return kind(**{name: checked(type_, value.get(name), name) for name, type_ in given})
    if outer is dict:
        return {name: checked(inner[1], item, name) for name, item in value.items()}
    return [checked(inner[0], item, key) for item in value] if outer is list else value


@functools.cache
def _keys(kind: Any) -> list[tuple[str, Any, bool]]:
    hints, missing = typing.get_type_hints(kind), dataclasses.MISSING
    return [
        (key.name, hints[key.name], key.default is missing and key.default_factory is missing)
        for key in dataclasses.fields(kind)
    ]
