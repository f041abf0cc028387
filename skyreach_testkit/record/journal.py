"""Notes each command as it starts and ends: in the record, in the log, and for the failure report."""

from __future__ import annotations

import contextlib
import enum
import os
import re
import threading
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from ..environment.launch import Launch
from ..process.result import SHOWN_LINES, CommandResult, details_of, transcript_body
from ..storage.paths import SandboxPaths
from ..system.writing import write_file
from ..text.display import clip, command_line, counted
from .format import LOG, OUTCOME_MARK, Command, LogFile, Record, RecordFile
from .secrets import Secrets

_LOGGED_LINES = 500
_LONGEST_STORED_INPUT = 8192


class Journal:
    """The running account of one sandbox. What goes to disk has its secrets hidden."""

    def __init__(self, paths: SandboxPaths, record: Record, secrets: Secrets) -> None:
        self.record = record
        self.trouble = ""
        self._companion = paths.companion
        self._secrets = secrets
        self._file = RecordFile(paths.companion, record)
        self._log = LogFile(paths.companion)
        self._recent = RecentCommands()
        self._headings: dict[int, str] = {}  # In the log, of each command that still runs.
        self._launches: dict[int, Launch] = {}  # Of those commands too.
        self._signs: dict[Sign, int] = {}  # The last position at which each was seen.
        self._lock = threading.Lock()
        secrets.notice(os.environ)

    @property
    def position(self) -> int:
        """A number that grows as commands start and end. A report can be limited to what follows one."""
        return self._recent.position

    def started(self, launch: Launch, stdin: bytes | None) -> int:
        """Note that a command is starting, and return its number, which ``finished`` takes."""
        with self._lock, self._noting_trouble():
            number = len(self.record.commands)
            is_first = number == 0
            self._secrets.notice(launch.env)
            self.record.commands.append(self._new_command(launch, stdin))
            heading = self._heading(launch)
            self._headings[number] = heading
            self._launches[number] = launch
            self._recent.start(number, launch.command_line)
            # An earlier command may have printed what this one shows to be a secret.
            new_secrets = self._secrets.take_news()
            if is_first or self._log.is_known_to_hold(new_secrets):
                self._write_anew()
            else:
                self._file.put_command(number)
            self._log.append(heading if is_first else f"\n{heading}", heading_of=number)
        return number

    def finished(self, number: int, result: CommandResult) -> None:
        logged_body, reported_body = _bodies(result)
        details = details_of(result)
        with self._lock, self._noting_trouble():
            heading = self._headings.pop(number)
            del self._launches[number]
            self._recent.update(number, reported_body, details.number, is_cut=reported_body != logged_body)
            self._recent.end(number)
            self._signs[sign_in_result(result, logged_body)] = self.position
            text = logged_body
            if self._log.last_heading != number:
                text = f"\n{heading}  # continued\n{text}"
            text = self._secrets.scrub(text)

            command = self.record.commands[number]
            command.exit_code = result.returncode
            command.duration = round(result.duration, 4)
            command.input_size = len(details.stdin)
            if not details.is_typed:
                command.input = self._stored_input(details.stdin)
            _, _, command.last_line = text.rpartition("\n")
            self._file.put_command(number)
            self._log.append(text)

    def still_running(self, launch: Launch, so_far: CommandResult) -> None:
        """Note what a command has printed so far, for a report that comes before its end."""
        logged_body, body = _bodies(so_far)
        with self._lock:
            for number in [number for number, each in self._launches.items() if each is launch]:
                self._recent.update(number, body, details_of(so_far).number, is_cut=body != logged_body)
                self._recent.position += 1
                self._signs[sign_in_result(so_far, body)] = self.position

    def step(self, command: str, output: bytes, code: int | None) -> None:
        """Note a command that a shell ran for a transcript. ``code`` is None if it didn't finish."""
        status = "[unfinished]" if code is None else f"[exit {code}]"
        if output and not output.endswith(b"\n"):
            output += b"\n"
        logged_body = clip(output, _LOGGED_LINES) + status
        reported_body = clip(output, SHOWN_LINES) + status
        with self._lock, self._noting_trouble():
            self._recent.add(command, reported_body, is_cut=reported_body != logged_body)
            self._signs[sign_in(code, logged_body, gave_reason=bool(output))] = self.position
            self._log.append(self._secrets.scrub(f"\n{command}\n{logged_body}"))

    def note(self, lines: list[str]) -> None:
        if lines:
            text = "\n".join(lines)
            with self._lock, self._noting_trouble():
                self._recent.add_note(text)
                self._log.append("\n" + self._secrets.scrub(text))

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
        """Return the last commands, without the output of those whose numbers the failure has."""
        with self._lock:
            return (self._recent.sequel if is_sequel else self._recent.transcript)(shown_already, since)

    def has_cut_output(self, since: int) -> bool:
        """Whether the log has more of those commands' output than a report shows."""
        with self._lock:
            return self._recent.has_cut_output(since)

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

    def _new_command(self, launch: Launch, stdin: bytes | None) -> Command:
        env, withheld = self._secrets.split_overrides(launch.replay.overrides)
        scrub = self._secrets.scrub
        return Command(
            args=[scrub(word) for word in launch.argv],
            cwd=scrub(launch.subfolder),
            input=self._stored_input(stdin),
            input_size=len(stdin or b""),
            env=env,
            withheld_env=withheld,
            project_files=[scrub(word) for word in launch.replay.project_files],
            imports_project=launch.replay.imports_project,
            clock=launch.replay.clock.describe() if launch.replay.clock else None,
            stubs=launch.replay.stubs,
        )

    def _heading(self, launch: Launch) -> str:
        """Return the command line for the log, with secrets hidden."""
        words = [self._secrets.scrub(word) for word in launch.words]
        folder = self._secrets.scrub(launch.subfolder)
        if words == launch.words and folder == launch.subfolder:
            return launch.command_line
        return command_line(words, folder)

    def _stored_input(self, data: bytes | None) -> str | None:
        """Return a command's input as the record keeps it, or None if it is empty or too long."""
        if not data or len(data) > _LONGEST_STORED_INPUT:
            return None
        return self._secrets.scrub(data.decode("utf-8", "surrogateescape"))

    def _write_anew(self) -> None:
        """Rewrite the record and the log, hiding every value that is known by now to be a secret."""
        scrub = self._secrets.scrub
        record = self.record
        record.test = scrub(record.test)
        record.rerun.args = [scrub(word) for word in record.rerun.args]
        for command in record.commands:
            command.args = [scrub(word) for word in command.args]
            command.cwd = scrub(command.cwd)
            if command.input:
                command.input = scrub(command.input)
            if command.last_line:
                command.last_line = scrub(command.last_line)
            command.env = {name: scrub(value) if value else value for name, value in command.env.items()}
        self._log.scrub(scrub)  # First, since the record's new file fails on a full disk.
        self._file.rewrite()


def _bodies(result: CommandResult) -> tuple[str, str]:
    """Return a command's transcript as the log has it, and as a report does."""
    logged = transcript_body(result, _LOGGED_LINES)
    is_short = len(logged) < 100 * SHOWN_LINES and logged.count("\n") < SHOWN_LINES
    return logged, logged if is_short else transcript_body(result, SHOWN_LINES)


# The last commands of a sandbox, as the report of a failure shows them.

_MOST_REPORTED = 20


@dataclass
class _Item:
    """A command, or a note."""

    command_line: str  # Empty for a note.
    body: str
    began_at: int  # The position of its start.
    ended_at: int | None  # None while it runs.
    is_cut: bool = False
    result_number: int | None = None  # By this a failure says that it has shown the command.


class RecentCommands:
    """Keeps a sandbox's last few commands and notes, with all that still run, and counts the others.

    ``position`` counts the starts and ends so far, so that a report can leave out what came before its test.
    """

    def __init__(self) -> None:
        self.position = 0
        self._running: dict[int, _Item] = {}  # By the number in the record.
        self._ended: list[_Item] = []  # In the order of their ends.
        self._left_out: list[int] = []  # Where each command that was dropped had ended.

    def start(self, number: int, command_line: str) -> None:
        self.position += 1
        self._running[number] = _Item(command_line, "[still running]", self.position, None)

    def update(self, number: int, body: str, result_number: int | None, *, is_cut: bool) -> None:
        """Replace what is shown of a command that hasn't been ended here yet."""
        if item := self._running.get(number):
            item.body = body
            item.result_number = result_number
            item.is_cut = is_cut

    def end(self, number: int) -> None:
        self._add_ended(self._running.pop(number))

    def add(self, command_line: str, body: str, *, is_cut: bool = False) -> None:
        """Add a command that has ended already."""
        self._add_ended(_Item(command_line, body, self.position + 1, None, is_cut))

    def add_note(self, text: str) -> None:
        self.add(command_line="", body=text)

    def has_cut_output(self, since: int) -> bool:
        return any(item.is_cut for item in self._active_since(since))

    def transcript(self, shown_already: Container[int | None], since: int) -> str:
        """Return all that still runs, or has ended after that position."""
        left_out = sum(position > since for position in self._left_out)
        return _transcript(self._active_since(since), left_out, shown_already)

    def sequel(self, shown_already: Container[int | None], since: int) -> str:
        """Return only the commands that began after that position."""
        items = [item for item in self._active_since(since) if item.command_line and item.began_at > since]
        return _transcript(items, 0, shown_already)

    def _add_ended(self, item: _Item) -> None:
        self.position += 1
        item.ended_at = self.position
        self._ended.append(item)
        if len(self._ended) > _MOST_REPORTED:
            oldest = self._ended.pop(0)
            if oldest.command_line and oldest.ended_at:
                self._left_out.append(oldest.ended_at)

    def _active_since(self, since: int) -> list[_Item]:
        ended = [item for item in self._ended if item.ended_at and item.ended_at > since]
        running = list(self._running.values())[-_MOST_REPORTED:]
        return sorted(ended + running, key=lambda item: item.began_at)


def _transcript(items: list[_Item], left_out: int, shown_already: Container[int | None]) -> str:
    repeats = [item.result_number in shown_already for item in items]
    if all(repeats):
        return ""
    parts = [f"[{counted(left_out, 'earlier command')} in {LOG}]"] if left_out else []
    for item, is_repeat in zip(items, repeats, strict=True):
        body = "[shown above]" if is_repeat else item.body
        parts.append(f"{item.command_line}\n{body}".lstrip("\n"))
    return "\n\n".join(parts)


# Whether isolation could explain what a command did. The kernel doesn't say, so this goes by appearances.

_PERMISSION_ERROR = re.compile(
    r"[Pp]ermission denied|PermissionError|EACCES|AccessDenied|readonly database|unable to open database"
    r"|[Oo]peration not permitted|EPERM"  # For a signal.
)
# How programs put a refusal when they leave out the system's reason. Node's TypeError is none.
_REFUSAL = re.compile(
    r"EROFS|EXDEV|not permitted|read-only|cross-device|denied|not (?:writ|read|access)\w+|os error 13"
    r"|(?:can ?not|can't|could ?not|couldn't|unable to|failed to) "
    r"(?:open|create|write|read(?! propert)|lock|access|make|bind|connect)",
    re.IGNORECASE,
)
_NOT_EXECUTABLE = 126
_NOT_FOUND = 127


class Sign(enum.IntEnum):
    """How strongly a command's end points to isolation."""

    NONE = 0
    SILENCE = 1  # It failed and gave no reason, so nothing points there, and nothing points elsewhere.
    POSSIBLE = 2
    REFUSAL = 3


def sign_in(code: int | None, output: str, *, gave_reason: bool) -> Sign:
    """Judge a command by its exit code and output. ``gave_reason``: it printed an error."""
    if _PERMISSION_ERROR.search(output):
        return Sign.REFUSAL
    if code in (0, _NOT_FOUND):
        return Sign.NONE
    if code is None or code < 0 or code == _NOT_EXECUTABLE or _REFUSAL.search(output):
        return Sign.POSSIBLE
    return Sign.NONE if gave_reason else Sign.SILENCE


def sign_in_result(result: CommandResult, output: str) -> Sign:
    details = details_of(result)
    code: int | None = result.returncode
    if code != 0 and (code is None or details.ending is not None):
        # It still runs, or the kit ended it. So only its words count.
        return sign_in(1, output, gave_reason=True)
    errors = result.stdout_bytes if details.stderr_is_merged else result.stderr_bytes
    return sign_in(code, output, gave_reason=bool(errors))
