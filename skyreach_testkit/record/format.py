"""The two files of a sandbox's record: what they hold, and how they are written and read.

Each field of the classes below is a key of that name in record.json. Released keys never change. A later
version may add one that has a default, which earlier versions ignore.
"""

import contextlib
import dataclasses
import errno
import glob
import hashlib
import json
import os
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..files.tree import read_file
from ..settings.outcome import Outcome
from ..storage import base
from ..storage.paths import SandboxPaths
from ..system import files
from ..system.writing import replace_file
from ..text.display import decode
from ..text.parsing import decode_file

FORMAT = 1
RECORD = "record.json"
LOG = "commands.log"
# Starts the name of an empty file that says what a full disk kept out of the record.
OUTCOME_MARK = "outcome="
BUILD_REASON = "build_once made it"


@dataclass(kw_only=True, eq=False, repr=False)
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


@dataclass(kw_only=True, eq=False, repr=False)
class Rerun:
    """Arguments for Python that run the test again, and the folder and PYTHONPATH that they need."""

    args: list[str] = field(default_factory=list)
    cwd: str
    import_root: str | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class Diff:
    """How the commands changed a text file. It holds only while the file's content has that SHA-256."""

    digest: str
    text: str


@dataclass(kw_only=True, eq=False, repr=False)
class Policy:
    """The keywords of the test's ``Isolation``, for ``shell``."""

    allow_write: list[str]
    deny_read: list[str]
    allow_read: list[str]
    allow_tcp: bool
    allow_signals: bool


@dataclass(kw_only=True, eq=False, repr=False)
class Record:
    """All that is known of one sandbox's test."""

    format: int
    test: str
    rerun: Rerun
    project: str
    repo: str
    isolated: bool = False
    isolation: Policy | None = None  # Versions before 0.5 store only ``isolated``.
    layout: dict[str, str]
    written: dict[str, str] = field(default_factory=dict)  # Like ``layout``, for ``sandbox.write``.
    modes: dict[str, int] = field(default_factory=dict)  # The permission bits of the files in those two.
    hidden_names: dict[str, str] = field(default_factory=dict)  # How to show each, by its ``name_digest``.
    diffs: dict[str, Diff] = field(default_factory=dict)
    outcome: str  # The value of an ``Outcome``. A later version may have more of those.
    failure: str | None = None
    env: dict[str, str | None] = field(default_factory=dict)
    withheld_env: list[str] = field(default_factory=list)
    builds: list[str] = field(default_factory=list)  # The names of those that it used.
    copy_of: str | None = None  # The name of the build that its layout came from.
    keep_reason: str | None = None
    advice: str | None = None
    ended: bool = False  # The test reached its end, and so ended its processes.
    commands: list[Command]

    @property
    def is_build(self) -> bool:
        """Whether a build's function made it. A reason that it gave to ``keep`` follows the kit's."""
        return (self.keep_reason or "").partition("; ")[0] == BUILD_REASON


def name_digest(name: str) -> str:
    """Return what stands in the record for the name of a file, if that has a secret in it."""
    return hashlib.sha256(os.fsencode(name)).hexdigest()


# Writing, so that a kill leaves both files whole and current

_FLAGS = files.NO_FOLLOW | files.BINARY
_END = b"\n]}\n"
_LONGEST_SEARCHED = 1024 * 1024


class RecordFile:
    """One sandbox's record.json. Commands come last in it, so adding one is a single small write."""

    def __init__(self, companion: str, record: Record) -> None:
        self._path = f"{companion}/{RECORD}"
        self._record = record
        self._commands: list[bytes] = []
        self._fd: int | None = None
        self._size = 0  # Up to the end of the last command.

    def put_command(self, number: int) -> None:
        """Add a command, or replace it. A replacement is never shorter, so nothing needs truncating."""
        if self._fd is None:
            self.rewrite()
            return
        replaced = self._commands[number:]
        encoded = self._encoded(number)
        if replaced:
            self._commands[number] = encoded.ljust(len(self._commands[number]))
        else:
            self._commands.append(encoded)
        offset = self._size - sum(map(len, replaced))
        tail = b"".join(self._commands[number:])
        try:
            if _write_at(self._fd, tail + _END, offset) < len(tail + _END):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError:
            # What stood there before needs no new room. The next change tries a whole new file.
            try:
                os.ftruncate(self._fd, self._size + len(_END))
                _write_at(self._fd, b"".join(replaced) + _END, offset)
            finally:
                self.close()
            raise
        self._size = offset + len(tail)

    def rewrite(self) -> None:
        self.close()
        header = {key: value for key, value in vars(self._record).items() if key != "commands"}
        self._commands = [self._encoded(number) for number in range(len(self._record.commands))]
        opening = json.dumps(header, default=vars).removesuffix("}") + ', "commands": ['
        text = opening.encode() + b"".join(self._commands)
        replace_file(self._path, text + _END, 0o644)
        self._fd = os.open(self._path, os.O_WRONLY | _FLAGS)
        self._size = len(text)

    def _encoded(self, number: int) -> bytes:
        text = json.dumps(vars(self._record.commands[number]))
        separator = "," if number > 0 else ""
        return f"{separator}\n  {text}".encode()

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None


class LogFile:
    """One sandbox's commands.log, the transcript of all its commands. The first ``append`` makes it."""

    def __init__(self, companion: str) -> None:
        self.last_heading: int | None = None  # The number of the command whose heading ends the log.
        self._path = f"{companion}/{LOG}"
        self._fd: int | None = None

    def append(self, text: str, *, heading_of: int | None = None) -> None:
        if self._fd is None:
            self._fd = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_APPEND | _FLAGS, 0o644)
        if text:
            os.write(self._fd, f"{text}\n".encode("utf-8", "backslashreplace"))
            self.last_heading = heading_of

    def is_known_to_hold(self, values: list[str]) -> bool:
        """Tell whether any of these values is in the log. A long log isn't searched, and gives False."""
        # It is scrubbed at the test's end anyway, and a search for each command would take quadratic time.
        if not values or self._fd is None or os.fstat(self._fd).st_size > _LONGEST_SEARCHED:
            return False
        text = _read(self._fd)
        return any(value in text for value in values)

    def scrub(self, scrub: Callable[[str], str]) -> None:
        """Pass the whole log through a function. That is done in place, so it works on a full disk too."""
        if self._fd is None:
            return
        text = _read(self._fd)
        scrubbed = scrub(text)
        if scrubbed != text:
            os.ftruncate(self._fd, 0)
            os.write(self._fd, scrubbed.encode())

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None


def _read(fd: int) -> str:
    os.lseek(fd, 0, os.SEEK_SET)
    return decode(os.read(fd, os.fstat(fd).st_size))


def _write_at(fd: int, data: bytes, offset: int) -> int:
    os.lseek(fd, offset, os.SEEK_SET)
    return os.write(fd, data)


# Reading a record that may be damaged, newer, or from another machine


@dataclass(kw_only=True, eq=False, repr=False)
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
    with contextlib.suppress(OSError), files.Lock(paths.companion, wait=False) as probe:
        if probe.held is not None and not os.path.exists(f"{paths.companion}/{base.UNLOCKED}"):
            return Outcome.KILLED.value if probe.held else Outcome.RUNNING.value
    return Outcome.UNFINISHED.value


def _parse(data: object) -> FoundRecord:
    version = _checked(int, data.get("format") if isinstance(data, dict) else None)
    if version > FORMAT:
        return _blank(f"{RECORD} has the newer format {version}; upgrade skyreach_testkit to read it")
    record = FoundRecord(**vars(_checked(Record, data)))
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


def _checked(kind: Any, value: Any, key: str = "format") -> Any:
    """Turn parsed JSON into that type, or raise ``TypeError``."""
    outer = typing.get_origin(kind) or kind
    inner = typing.get_args(kind)
    if outer in (types.UnionType, typing.Union):  # Each union here is ``X | None``.
        return None if value is None else _checked(inner[0], value, key)
    parsed_as: Any = dict if dataclasses.is_dataclass(outer) else (int, float) if outer is float else outer
    if not isinstance(value, parsed_as):
        raise TypeError(f"{key!r} is missing, or not of type {outer.__name__}")
    if outer is dict:
        return {name: _checked(inner[1], item, name) for name, item in value.items()}
    if outer is list:
        return [_checked(inner[0], item, key) for item in value]
    return _checked_object(kind, value) if parsed_as is dict else value


def _checked_object(kind: Any, data: dict[str, Any]) -> Any:
    fields = {}
    for key in dataclasses.fields(kind):
        is_required = key.default is dataclasses.MISSING and key.default_factory is dataclasses.MISSING
        if is_required or data.get(key.name) is not None:
            fields[key.name] = _checked(key.type, data.get(key.name), key.name)
    return kind(**fields)
