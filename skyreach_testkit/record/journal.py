"""Notes each command as it starts and ends: in the record, in the log, and for the failure report."""

import bisect
import collections
import contextlib
import enum
import functools
import math
import os
import re
import threading
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ..environment.launch import Launch
from ..process.result import SHOWN_LINES, CommandResult, details_of, printed_on, transcript_body
from ..storage.paths import SandboxPaths
from ..system.writing import write_file
from ..text.display import clip, command_line, counted
from ..text.parsing import decoded
from .format import LOG, OUTCOME_MARK, Command, LogFile, Record, RecordFile, name_digest
from .secrets import Secrets

# Whether isolation could explain what a command did. The kernel doesn't say, so this goes by appearances.

_PERMISSION_ERROR = (
    r"[Pp]ermission denied|PermissionError|EACCES|AccessDenied|readonly database|unable to open database"
    r"|[Oo]peration not permitted|EPERM"  # For a signal.
)
# How programs put a refusal when they leave out the system's reason. Node's TypeError is none.
_REFUSAL = (
    r"(?i)EROFS|EXDEV|not permitted|read-only|cross-device|denied|not (?:writ|read|access)\w+|os error 13"
    r"|(?:can ?not|can't|could ?not|couldn't|unable to|failed to) "
    r"(?:open|create|write|read(?! propert)|lock|access|make|bind|connect)"
)
_NOT_EXECUTABLE = 126
_NOT_FOUND = 127


class Sign(enum.IntEnum):
    """How strongly a command's end points to isolation."""

    NONE = 0
    POSSIBLE = 1  # It failed, and gave no reason that points elsewhere.
    REFUSAL = 2


def sign_in(code: int | None, output: str, *, gave_reason: bool) -> Sign:
    """Judge a command by its exit code and output. ``gave_reason``: it printed an error."""
    if re.search(_PERMISSION_ERROR, output):
        return Sign.REFUSAL
    if code in (0, _NOT_FOUND):
        return Sign.NONE
    if code is None or code < 0 or code == _NOT_EXECUTABLE or re.search(_REFUSAL, output):
        return Sign.POSSIBLE
    return Sign.NONE if gave_reason else Sign.POSSIBLE


def sign_in_result(result: CommandResult, output: str) -> Sign:
    details = details_of(result)
    code: int | None = result.returncode
    if code != 0 and (code is None or details.ending is not None):
        # It still runs, or the kit ended it. So only its words count.
        return sign_in(1, output, gave_reason=True)
    return sign_in(code, output, gave_reason=bool(printed_on(result, details.error_stream)))


# The journal

_Value = TypeVar("_Value")

_MOST_REPORTED = 20
_LOGGED_LINES = 500
_LONGEST_STORED_INPUT = 8192


@dataclass(eq=False, repr=False)
class _Entry:
    """A command, or a note, as a report shows it."""

    command_line: str  # Empty for a note.
    began_at: int  # The journal's position.
    ended_at: float = math.inf
    body: str = "[still running]"
    is_cut: bool = False  # The log has more of its output.
    result_number: int | None = None  # By this a failure says that it has shown the command.


class Journal:
    """The running account of one sandbox. What goes to disk has its secrets hidden."""

    def __init__(self, paths: SandboxPaths, record: Record, secrets: Secrets) -> None:
        self.record = record
        self.trouble = ""
        self.position = 0  # It grows as commands start and end. A report can be limited to what follows one.
        self._companion = paths.companion
        self._secrets = secrets
        self._file = RecordFile(paths.companion, record)
        self._log = LogFile(paths.companion)
        self._running: dict[int, _Entry] = {}  # By the ``id`` of the launch.
        self._ended: collections.deque[_Entry] = collections.deque(maxlen=_MOST_REPORTED)
        self._ends: list[int] = []  # The position at which each command ended, also those that are dropped.
        self._signs: dict[Sign, int] = {}  # The last position at which each was seen.
        self._lock = threading.Lock()

    def started(self, launch: Launch, stdin: bytes | None) -> Callable[[CommandResult], None]:
        """Note that a command is starting, and return the function that notes its end."""
        with self._lock, self._noting_trouble():
            number = len(self.record.commands)
            is_first = number == 0
            self._secrets.notice(os.environ)
            self.record.commands.append(self._new_command(launch, stdin))
            self._scrub(self.record.commands[number])
            scrub = self._secrets.scrub
            heading = command_line([scrub(word) for word in launch.words], scrub(launch.subfolder))
            self.position += 1
            self._running[id(launch)] = _Entry(launch.command_line, self.position)
            # An earlier command may have printed what this one shows to be a secret.
            new_secrets = self._secrets.take_news()
            if is_first or self._log.is_known_to_hold(new_secrets):
                self._write_anew()
            else:
                self._file.put_command(number)
            self._log.append(heading if is_first else f"\n{heading}", heading_of=number)
        return functools.partial(self._finished, launch, number, heading)

    def _finished(self, launch: Launch, number: int, heading: str, result: CommandResult) -> None:
        details = details_of(result)
        with self._lock, self._noting_trouble():
            entry = self._running.pop(id(launch))
            text = self._update(entry, result)
            self._end(entry)
            if self._log.last_heading != number:
                text = f"\n{heading}  # continued\n{text}"
            text = self._secrets.scrub(text)

            command = self.record.commands[number]
            command.exit_code = result.returncode
            command.duration = round(result.duration, 4)
            command.input_size = len(details.stdin)
            if not details.is_typed:
                command.input = _stored_input(details.stdin)
            _, _, command.last_line = text.rpartition("\n")
            self._scrub(command)
            self._file.put_command(number)
            self._log.append(text)

    def still_running(self, launch: Launch, so_far: CommandResult) -> None:
        """Note what a command has printed so far, for a report that comes before its end."""
        with self._lock:
            if entry := self._running.get(id(launch)):
                self._update(entry, so_far)

    def step(self, command: str, output: bytes, code: int | None) -> None:
        """Note a command that a shell ran for a transcript. ``code`` is None if it didn't finish."""
        status = "[unfinished]" if code is None else f"[exit {code}]"
        if output and not output.endswith(b"\n"):
            output += b"\n"
        logged_body = clip(output, _LOGGED_LINES, is_excerpt=code is None) + status
        reported_body = clip(output, SHOWN_LINES, is_excerpt=code is None) + status
        with self._lock, self._noting_trouble():
            self.position += 1
            self._end(_Entry(command, self.position, body=reported_body, is_cut=reported_body != logged_body))
            self._signs[sign_in(code, logged_body, gave_reason=bool(output))] = self.position
            self._log.append(self._secrets.scrub(f"\n{command}\n{logged_body}"))

    def note(self, lines: list[str]) -> None:
        if text := "\n".join(lines):
            with self._lock:
                self.position += 1
                self._end(_Entry("", self.position, body=text))
            self.log(text)

    def log(self, line: str) -> None:
        """Add a line to the log, and to no report."""
        with self._lock, self._noting_trouble():
            self._log.append("\n" + self._secrets.scrub(line))

    def without_secrets(self, words: Sequence[str]) -> list[str]:
        """Return an alias's words with secrets hidden. The value after ``--token`` and the like is one."""
        with self._lock:
            self._secrets.notice(os.environ)
            self._secrets.notice_words(words)
            return [self._secrets.scrub(word) for word in words]

    def with_names_hidden(self, by_name: Mapping[str, _Value]) -> dict[str, _Value]:
        """Hide the secrets in these names of files, and note for ``show`` what each name has become."""
        names = self._secrets.scrub("\0".join(by_name)).split("\0")
        renamed = zip(by_name, names, strict=False)
        self.record.hidden_names.update({name_digest(old): new for old, new in renamed if new != old})
        return dict(zip(names, by_name.values(), strict=False))

    def conclude(self) -> None:
        """Write down what the caller has put in the record."""
        with self._lock, self._noting_trouble():
            try:
                self._write_anew()
            except OSError:
                with contextlib.suppress(OSError):  # An empty file needs no room.
                    write_file(f"{self._companion}/{OUTCOME_MARK}{self.record.outcome}", b"", 0o644)
                raise
            remark = f"\n[Some of this log may be missing. {self.trouble}]" if self.trouble else ""
            self._log.append(remark)  # Even if empty, so that each kept sandbox has a log.

    def transcript(self, shown_already: Container[int | None], since: int, *, is_sequel: bool) -> str:
        """Return the last commands, without the output of those whose numbers the failure has.

        They are those that still run, or have ended after that position. A sequel has only those that began
        after it.
        """
        with self._lock:
            entries = self._active_since(since)
            shown = sum(1 for each in entries if each.command_line and each.ended_at < math.inf)
            left_out = 0 if is_sequel else len(self._ends) - bisect.bisect_right(self._ends, since) - shown
        if is_sequel:
            entries = [each for each in entries if each.command_line and each.began_at > since]
        if all(each.result_number in shown_already for each in entries):
            return ""
        parts = [f"[{counted(left_out, 'earlier command')} in {LOG}]"] if left_out else []
        for entry in entries:
            body = "[shown above]" if entry.result_number in shown_already else entry.body
            parts.append(f"{entry.command_line}\n{body}".lstrip("\n"))
        return "\n\n".join(parts)

    def has_cut_output(self, since: int) -> bool:
        """Whether the log has more of those commands' output than a report shows."""
        with self._lock:
            return any(entry.is_cut for entry in self._active_since(since))

    def sign_of_refusal(self, since: int) -> Sign:
        """Return the strongest sign that isolation has refused a command something."""
        with self._lock:
            return max((sign for sign, seen_at in self._signs.items() if seen_at > since), default=Sign.NONE)

    def close(self) -> None:
        with self._lock, self._noting_trouble():
            self._file.close()
            self._log.close()

    @contextlib.contextmanager
    def _noting_trouble(self) -> Iterator[None]:
        """Keep an ``OSError`` for the report. A full disk or a removed folder must not fail the test."""
        # The lock is not taken here: a signal's handler could raise while this generator holds it.
        try:
            yield
        except OSError as error:
            self.trouble = f"The record of this sandbox could not be written: {error}"

    def _update(self, entry: _Entry, result: CommandResult) -> str:
        """Put what a command has printed in its entry, and return its transcript as the log has it."""
        logged = transcript_body(result, _LOGGED_LINES)
        is_short = len(logged) < 100 * SHOWN_LINES and logged.count("\n") < SHOWN_LINES
        entry.body = logged if is_short else transcript_body(result, SHOWN_LINES)
        entry.is_cut = entry.body != logged
        entry.result_number = details_of(result).number
        self.position += 1
        self._signs[sign_in_result(result, logged)] = self.position
        return logged

    def _end(self, entry: _Entry) -> None:
        entry.ended_at = self.position
        self._ended.append(entry)
        if entry.command_line:
            self._ends.append(self.position)

    def _active_since(self, since: int) -> list[_Entry]:
        entries = [*self._ended, *list(self._running.values())[-_MOST_REPORTED:]]
        return sorted((each for each in entries if each.ended_at > since), key=lambda each: each.began_at)

    def _new_command(self, launch: Launch, stdin: bytes | None) -> Command:
        env, withheld = self._secrets.split_overrides(launch.replay.overrides)
        return Command(
            args=launch.argv,
            cwd=launch.subfolder,
            input=_stored_input(stdin),
            input_size=len(stdin or b""),
            env=env,
            withheld_env=withheld,
            project_files=launch.replay.project_files,
            imports_project=launch.replay.imports_project,
            clock=launch.replay.clock.describe() if launch.replay.clock else None,
            stubs=launch.replay.stubs,
        )

    def _scrub(self, command: Command) -> None:
        """Hide the secrets that are known by now in a command's part of the record."""
        scrub = self._secrets.scrub
        command.args = [scrub(word) for word in command.args]
        command.cwd = scrub(command.cwd)
        command.input = command.input and scrub(command.input)
        command.env = {name: value and scrub(value) for name, value in command.env.items()}
        command.project_files = [scrub(word) for word in command.project_files]
        command.last_line = command.last_line and scrub(command.last_line)

    def _write_anew(self) -> None:
        """Rewrite the record and the log, hiding every value that is known by now to be a secret."""
        scrub = self._secrets.scrub
        record = self.record
        record.test = scrub(record.test)
        record.rerun.args = [scrub(word) for word in record.rerun.args]
        record.layout = self.with_names_hidden(record.layout)
        record.written = self.with_names_hidden(record.written)
        record.modes = self.with_names_hidden(record.modes)
        for command in record.commands:
            self._scrub(command)
        self._log.scrub(scrub)  # First, since the record's new file fails on a full disk.
        self._file.rewrite()


def _stored_input(data: bytes | None) -> str | None:
    """Return a command's input as the record keeps it, or None if it is empty or too long."""
    return decoded(data) if data and len(data) <= _LONGEST_STORED_INPUT else None
