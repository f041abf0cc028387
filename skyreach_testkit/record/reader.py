"""Reads a sandbox's record and log, which may be damaged, newer, or from another machine."""

import contextlib
import glob
import json
import os
from dataclasses import dataclass

from ..context.outcome import Outcome
from ..files.reading import read_file
from ..storage import base
from ..storage.sandbox_paths import SandboxPaths
from ..system.locks import Lock
from ..text.parsing import decode_file
from .format import FORMAT, LOG, OUTCOME_MARK, RECORD, Record, Rerun, checked


@dataclass(kw_only=True)
class FoundRecord(Record):
    """A record as it was found on disk. If it has a ``problem``, it is blank."""

    problem: str = ""


def read_log(paths: SandboxPaths) -> str:
    try:
        data = read_file(f"{paths.companion}/{LOG}")
    except OSError:
        return ""
    except ValueError as error:
        return str(error)
    return data.decode("utf-8-sig", "backslashreplace").replace("\r\n", "\n").strip("\n")


def read_record(paths: SandboxPaths) -> FoundRecord:
    try:
        record = _parse(json.loads(decode_file(read_file(f"{paths.companion}/{RECORD}"), RECORD)))
    except FileNotFoundError:
        record = _blank(f"no {RECORD}, as it has run no command", Outcome.RUNNING.value)
    except (OSError, ValueError, TypeError, RecursionError) as error:
        return _blank(f"{RECORD} is damaged ({type(error).__name__}: {error})")
    if record.outcome != Outcome.RUNNING.value:
        return record
    marks = glob.glob(f"{OUTCOME_MARK}*", root_dir=paths.companion)
    if marks:
        record.outcome = marks[0].removeprefix(OUTCOME_MARK)
        record.failure = "The rest could not be put on record, most likely because the disk was full."
        if record.problem:
            record.problem = f"no {RECORD}, as it could not be written"
    else:
        record.outcome = _unfinished_outcome(paths)
    return record


def _unfinished_outcome(paths: SandboxPaths) -> str:
    """Tell by the sandbox's lock whether a test that recorded no outcome still runs, or was killed."""
    with contextlib.suppress(OSError), Lock(paths.companion, wait=False) as probe:
        if probe.held is not None and not os.path.exists(f"{paths.companion}/{base.UNLOCKED}"):
            return Outcome.KILLED.value if probe.held else Outcome.RUNNING.value
    return Outcome.UNFINISHED.value


def _parse(data: object) -> FoundRecord:
    version = checked(int, data.get("format") if isinstance(data, dict) else None)
    if version > FORMAT:
        return _blank(f"{RECORD} has the newer format {version}; upgrade skyreach_testkit to read it")
    record = FoundRecord(**vars(checked(Record, data)))
    if not all(command.args for command in record.commands):
        raise ValueError("a command has no args")
    return record


def _blank(problem: str, outcome: str = Outcome.UNKNOWN.value) -> FoundRecord:
    return FoundRecord(
        format=FORMAT,
        test="",
        rerun=Rerun(cwd=""),
        project="",
        repo="",
        layout={},
        outcome=outcome,
        commands=[],
        problem=problem,
    )
