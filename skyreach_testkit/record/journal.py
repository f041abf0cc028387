"""Notes each command as it starts and ends: in the record, in the log, and for the failure report."""

import contextlib
import os
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from ..launch.context import Launch
from ..process.result import SHOWN_LINES, CommandResult, Ending, transcript_body
from ..storage.place import Place
from ..system.writing import write_file
from ..text.display import clip, command_line, counted, decode
from .format import LOG, OUTCOME_MARK, Command, Record
from .secrets import Secrets
from .writer import RecordFile

_LOGGED_LINES = 500
_REPORTED = 20
_LONGEST_STORED_INPUT = 8192
_LONGEST_REREAD = 1 << 20
_PERMISSION_ERROR = re.compile(
    r"[Pp]ermission denied|PermissionError|EACCES|AccessDenied|readonly database|unable to open database"
)


@dataclass
class _Item:
    """One part of the report's transcript."""

    command_line: str  # Empty for a note.
    body: str


class Journal:
    """The running account of one sandbox. What goes to disk has its secrets hidden."""

    def __init__(self, place: Place, record: Record, secrets: Secrets) -> None:
        self.saw_permission_error = False
        self.saw_failed_command = False
        self.trouble = ""
        self._companion, self._secrets = place.companion, secrets
        secrets.notice(os.environ)
        self.record, self._file = record, RecordFile(place.companion, record)
        self._log: int | None = None
        self._lock = threading.Lock()
        self._open: dict[int, tuple[_Item, Command, str]] = {}
        self._last_logged: int | None = None
        self._recent: list[_Item] = []
        self._left_out = 0

    def started(self, launch: Launch, stdin: bytes | None) -> int:
        with self._writing():
            number = len(self.record.commands)
            self._secrets.notice(launch.env)
            env, withheld = self._secrets.split_overrides(launch.overrides)
            scrub = self._secrets.scrub
            folder = scrub(launch.subfolder)
            command = Command(
                args=[scrub(word) for word in launch.argv],
                cwd=folder,
                input=self._stored_input(stdin),
                input_size=len(stdin or b""),
                env=env,
                withheld_env=withheld,
                project_files=[scrub(word) for word in launch.project_files],
                imports_project=launch.imports_project,
                clock=launch.clock.describe() if launch.clock else None,
                stubs=launch.stubs,
            )
            item = _Item(launch.command_line, "[still running]")
            words = [scrub(word) for word in launch.words]
            is_same = (words, folder) == (launch.words, launch.subfolder)
            logged = launch.command_line if is_same else command_line(words, folder)
            self._open[number] = (item, command, logged)
            self._remember(item)
            self.record.commands.append(command)
            if self._has_stored(self._secrets.take_news()) or not number:
                self._write_anew()
            else:
                self._file.put_command(number)
            self._append(f"\n{logged}" if number else logged, number)
        return number

    def finished(self, number: int, result: CommandResult) -> None:
        logged_body = transcript_body(result, _LOGGED_LINES)
        is_short = len(logged_body) < 100 * SHOWN_LINES and logged_body.count("\n") < SHOWN_LINES
        with self._writing():
            item, command, logged = self._open.pop(number)
            item.body = logged_body if is_short else transcript_body(result, SHOWN_LINES)
            self.saw_permission_error |= bool(_PERMISSION_ERROR.search(logged_body))
            was_dismissed = result._details.ending in (Ending.BY_THE_TEST, Ending.WITH_THE_TEST)
            self.saw_failed_command |= result.returncode != 0 and not was_dismissed
            sent = result._details.stdin
            command.exit_code, command.duration = result.returncode, round(result.duration, 4)
            command.input_size = len(sent)
            if not result._details.tty:
                command.input = self._stored_input(sent)
            self._file.put_command(number)
            heading = "" if self._last_logged == number else f"\n{logged}  # continued\n"
            self._append(self._secrets.scrub(heading + logged_body), None)

    def step(self, command: str, output: bytes, code: int | None) -> None:
        """One of the commands that a shell ran for a transcript. ``code`` is None if it didn't finish."""
        status = "[unfinished]" if code is None else f"[exit {code}]"
        output += b"\n" if output[-1:] not in (b"", b"\n") else b""
        logged_body = clip(output, _LOGGED_LINES) + status
        with self._writing():
            self.saw_permission_error |= bool(_PERMISSION_ERROR.search(logged_body))
            self.saw_failed_command |= code != 0
            self._remember(_Item(command, clip(output, SHOWN_LINES) + status))
            self._append(self._secrets.scrub(f"\n{command}\n{logged_body}"), None)

    def note(self, lines: list[str]) -> None:
        if lines:
            with self._writing():
                self._remember(_Item("", "\n".join(lines)))
                self._append("\n" + self._secrets.scrub("\n".join(lines)), None)

    def conclude(self) -> None:
        """Write down what the caller has put in the record."""
        with self._writing():
            try:
                self._write_anew()
            except OSError:
                with contextlib.suppress(OSError):  # An empty file needs no room.
                    write_file(f"{self._companion}/{OUTCOME_MARK}{self.record.outcome}", b"", 0o644)
                raise
            self._append(self.trouble and f"\n[Some of this log may be missing. {self.trouble}]", None)

    def transcript(self, shown_already: str) -> str:
        """The last commands. Output that the failure itself shows is not repeated."""
        repeats = [f"{item.command_line}\n{item.body}" in shown_already for item in self._recent]
        if all(repeats):
            return ""
        parts = [f"[{counted(self._left_out, 'earlier command')} in {LOG}]"] if self._left_out else []
        for item, is_repeat in zip(self._recent, repeats, strict=True):
            body = "[shown above]" if is_repeat else item.body
            parts.append(f"{item.command_line}\n{body}".lstrip("\n"))
        return "\n\n".join(parts)

    def close(self) -> None:
        with self._writing():
            self._file.close()
            if self._log is not None:
                os.close(self._log)
                self._log = None

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """A full disk, or a program that removed the companion, must not change the test's verdict."""
        with self._lock:
            try:
                yield
            except OSError as error:
                self.trouble = f"The record of this sandbox could not be written: {error}"

    def _stored_input(self, data: bytes | None) -> str | None:
        if not data or len(data) > _LONGEST_STORED_INPUT:
            return None
        return self._secrets.scrub(data.decode("utf-8", "surrogateescape"))

    def _has_stored(self, values: list[str]) -> bool:
        """A command may have printed what a later one shows to be a secret. A long log waits for the end."""
        if not values or self._log is None or os.fstat(self._log).st_size > _LONGEST_REREAD:
            return False
        return any(map(self._read_log().__contains__, values))

    def _write_anew(self) -> None:
        """Both files, without any value that is known by now to be a secret."""
        record, scrub = self.record, self._secrets.scrub
        record.test, record.rerun.args = scrub(record.test), list(map(scrub, record.rerun.args))
        for command in record.commands:
            command.args, command.cwd = list(map(scrub, command.args)), scrub(command.cwd)
            command.input = command.input and scrub(command.input)
            command.env = {name: value and scrub(value) for name, value in command.env.items()}
        # In place, and first, so that it works on a full disk too.
        if self._log is not None and (log := self._read_log()) != (scrubbed := scrub(log)):
            os.ftruncate(self._log, 0)
            os.write(self._log, scrubbed.encode())
        self._file.rewrite()

    def _read_log(self) -> str:
        assert self._log is not None
        return decode(os.pread(self._log, os.fstat(self._log).st_size, 0))

    def _remember(self, item: _Item) -> None:
        self._recent.append(item)
        if len(self._recent) > _REPORTED:
            self._left_out += bool(self._recent.pop(0).command_line)

    def _append(self, text: str, number: int | None) -> None:
        if self._log is None:
            flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
            self._log = os.open(f"{self._companion}/{LOG}", flags, 0o644)
        if text:
            os.write(self._log, f"{text}\n".encode("utf-8", "backslashreplace"))
            self._last_logged = number
