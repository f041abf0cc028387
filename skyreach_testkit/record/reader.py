"""Reads a sandbox's record and log, which may be damaged, newer, or from another machine."""

from __future__ import annotations

import contextlib
import json
import os
from dataclasses import dataclass, field
from typing import Any

from ..storage import base
from ..storage.place import Place
from ..system.locks import Lock
from ..text.parsing import decode_file
from .writer import FORMAT, LOG, RECORD, RUNNING


@dataclass
class Command:
    args: list[str]
    cwd: str
    input: str | None
    input_size: int
    env: dict[str, str | None]
    withheld_env: list[str]
    imports_project: bool
    clock: str | None
    stubs: list[str]
    has_ended: bool


@dataclass
class Record:
    outcome: str = "unknown"
    is_final: bool = False  # The test reached its end, and so ended its processes.
    problem: str = ""  # Why there is nothing more to know.
    test: str = ""
    failure: str = ""
    advice: str = ""
    project: str = ""
    repo: str = ""
    rerun_args: list[str] = field(default_factory=list)
    rerun_cwd: str = ""
    import_root: str = ""
    layout: dict[str, str] | None = None
    env: dict[str, str | None] = field(default_factory=dict)
    withheld_env: list[str] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)


def read_log(place: Place) -> str:
    try:
        with open(f"{place.companion}/{LOG}", "rb") as file:
            return file.read().decode("utf-8-sig", "backslashreplace").replace("\r\n", "\n").strip("\n")
    except OSError:
        return ""


def read_record(place: Place) -> Record:
    path = f"{place.companion}/{RECORD}"
    try:
        with open(path, "rb") as file:
            text = decode_file(file.read(), RECORD)
        record = _parse(json.loads(text))
    except FileNotFoundError:
        record = Record(outcome=RUNNING, problem=f"no {RECORD}, as it has run no command")
    except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
        return Record(problem=f"{RECORD} is damaged ({type(error).__name__}: {error})")
    if record.outcome == RUNNING:
        record.outcome = _unfinished_outcome(place)
    return record


def _unfinished_outcome(place: Place) -> str:
    with contextlib.suppress(OSError), Lock(place.companion, wait=False) as probe:
        if probe.held is not None and not os.path.exists(f"{place.companion}/{base.UNLOCKED}"):
            return "killed" if probe.held else RUNNING
    return "unfinished"


def _parse(data: Any) -> Record:
    version = _get(data, "format", int)
    if version > FORMAT:
        return Record(problem=f"{RECORD} has the newer format {version}; upgrade skyreach_testkit to read it")
    rerun = _get(data, "rerun", dict)
    return Record(
        outcome=_get(data, "outcome", str),
        is_final=_get(data, "ended", bool, False),
        test=_get(data, "test", str),
        failure=_get(data, "failure", str, ""),
        advice=_get(data, "advice", str, ""),
        project=_get(data, "project", str),
        repo=_get(data, "repo", str),
        rerun_args=_strings(rerun, "args"),
        rerun_cwd=_get(rerun, "cwd", str),
        import_root=_get(rerun, "import_root", str, ""),
        layout=_get(data, "layout", dict),
        env=_variables(data),
        withheld_env=_strings(data, "withheld_env"),
        commands=[_parse_command(command) for command in _get(data, "commands", list)],
    )


def _parse_command(data: Any) -> Command:
    if not _strings(data, "args"):
        raise ValueError("a command has no args")
    return Command(
        args=_strings(data, "args"),
        cwd=_get(data, "cwd", str),
        input=_get(data, "input", str, "") or None,
        input_size=_get(data, "input_size", int),
        env=_variables(data),
        withheld_env=_strings(data, "withheld_env"),
        imports_project=_get(data, "imports_project", bool),
        clock=_get(data, "clock", str, "") or None,
        stubs=_strings(data, "stubs"),
        has_ended=data["duration"] is not None,
    )


def _get(data: Any, key: str, kind: type, default: Any = None) -> Any:
    value = data.get(key) if isinstance(data, dict) else None
    if not isinstance(value := default if value is None else value, kind):
        raise TypeError(f"{key!r} is missing, or not of type {kind.__name__}")
    return value


def _strings(data: Any, key: str) -> list[str]:
    return [_get({key: item}, key, str) for item in _get(data, key, list, [])]


def _variables(data: Any) -> dict[str, str | None]:
    env = _get(data, "env", dict, {})
    return {name: None if value is None else _get(env, name, str) for name, value in env.items()}
