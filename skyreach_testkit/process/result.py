"""What a command did: its result, the transcript that shows it, and the errors that carry it."""

from __future__ import annotations

import contextlib
import enum
import functools
import re
import signal
import subprocess
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ..system import pipes
from ..terminal.plain_text import View
from ..text.display import clip, command_line, decode, hiding_only_inherited, visible
from ..text.parsing import parse_json, parse_jsonl

if TYPE_CHECKING:
    from ..terminal.emulator import TerminalState

SHOWN_LINES = 20
_SHOWN_COMMAND = "_shown_command"
_Error = TypeVar("_Error", bound=BaseException)

_LONGEST_PAUSE_IN_PRINTING = 5.0


class Ending(enum.Enum):
    """Why a command didn't run to its own end. The value is what its transcript says."""

    NOT_STARTED = "could not start"
    TIMED_OUT = "timed out"
    FLOODED = "ended for too much output"
    INTERRUPTED = "interrupted"
    BY_THE_TEST = "ended by the test"
    WITH_THE_TEST = "ended with the test"


class CommandDetails(NamedTuple):
    """What a transcript says beyond a command's output."""

    words: list[str]
    subfolder: str
    stdin: bytes = b""
    on_terminal: frozenset[str] = frozenset()  # The names of the streams that were.
    ending: Ending | None = None
    notes: tuple[str, ...] = ()
    view: View | None = None
    terminal: TerminalState | None = None
    stderr_is_merged: bool = False  # It went to the place of stdout, so its own field is empty.
    is_typed: bool = False  # Then ``stdin`` may be a password, and the terminal has echoed what isn't.
    only_on_terminal: bytes = b""  # The terminal's output, if neither stdout nor stderr holds it.
    number: int | None = None  # Tells it from the other commands of this process.
    silence: float | None = None  # Seconds since its last output, when it was ended or this was noted.

    @property
    def command_line(self) -> str:
        return command_line(self.words, self.subfolder)

    @property
    def error_stream(self) -> str:
        """The name of the stream that has what the program wrote to stderr."""
        return "stdout" if self.stderr_is_merged else "stderr"

    def line_end(self, stream_name: str) -> str:
        return "\r\n" if stream_name in self.on_terminal else "\n"


class Reading:
    """What a test has looked at, of how a command ended."""

    def __init__(self) -> None:
        self.saw_exit_code = False
        self.streams: set[str] = set()  # By name.


class CommandResult(subprocess.CompletedProcess[str]):
    """A finished command. ``str(result)`` is its transcript.

    If it crashed, and the test never reads its exit code, a ``SandboxWarning`` says so. It does too if the
    test never reads a stderr that has a stack trace.

    :ivar args: The words that were run, with the program's full path.
    :ivar duration: The seconds that it ran.
    """

    def __init__(
        self,
        args: list[str],
        returncode: int | None,
        stdout_bytes: bytes,
        stderr_bytes: bytes,
        duration: float,
        details: CommandDetails,
    ) -> None:
        self.args = args
        self.duration = duration
        self.returncode = returncode  # type: ignore[assignment]  # None only after expect() timed out.
        self.stdout_bytes = stdout_bytes
        self.stderr_bytes = stderr_bytes
        self._details = details
        self._reading = Reading()

    # These three notice that they are read. Their values stay in vars(), as those of a CompletedProcess do.
    @property
    def returncode(self) -> int:
        """The same as ``exit_code``, under the name that ``subprocess`` uses."""
        self._reading.saw_exit_code = True
        code: int = vars(self)["returncode"]
        return code

    @returncode.setter
    def returncode(self, code: int) -> None:
        vars(self)["returncode"] = code

    @property
    def exit_code(self) -> int:
        """The program's exit code. If a signal ended it, this is minus that signal's number."""
        return self.returncode

    @property
    def stdout_bytes(self) -> bytes:
        """Exactly what the program wrote to stdout. If that was a terminal, all that the terminal got."""
        self._reading.streams.add("stdout")
        data: bytes = vars(self)["stdout_bytes"]
        return data

    @stdout_bytes.setter
    def stdout_bytes(self, data: bytes) -> None:
        vars(self)["stdout_bytes"] = data

    @property
    def stderr_bytes(self) -> bytes:
        """Exactly what the program wrote to stderr. It is empty if that went to the place of stdout.

        If stderr was on a terminal and stdout wasn't, it is all that the terminal got.
        """
        self._reading.streams.add("stderr")
        data: bytes = vars(self)["stderr_bytes"]
        return data

    @stderr_bytes.setter
    def stderr_bytes(self, data: bytes) -> None:
        vars(self)["stderr_bytes"] = data

    # Decoded on demand: escaped, a binary stream takes four times its size.
    @functools.cached_property
    def stdout(self) -> str:  # type: ignore[override]
        r"""``stdout_bytes`` as UTF-8, with bad bytes as ``\xff``. On Windows, ``\r\n`` becomes ``\n``."""
        return decode(pipes.unified(self.stdout_bytes))

    @functools.cached_property
    def stderr(self) -> str:  # type: ignore[override]
        """``stderr_bytes``, decoded as ``stdout`` is."""
        return decode(pipes.unified(self.stderr_bytes))

    @functools.cached_property
    def text(self) -> str:
        """What a person could read on the terminal afterwards. Without a terminal it is ``stdout``.

        That is the scrollback and the screen, with wrapped rows joined and no blanks at the ends of lines.
        """
        if self._details.view is None:
            return self.stdout
        self._reading.streams |= self._details.on_terminal
        return _trimmed(self._details.view.text)

    @functools.cached_property
    def styled_text(self) -> str:
        """``text`` in the markup of the ``rich`` library, as ``Process.styled_screen`` describes it.

        :raises ValueError: If the command had no terminal.
        """
        from ..terminal.styles import markup  # Only now, so that other commands don't pay for it.

        if self._details.view is None:
            raise ValueError("styled_text needs a terminal: run the program with tty=True")
        self._reading.streams |= self._details.on_terminal
        return markup(self._details.view.marked_text)

    @property
    def terminal(self) -> TerminalState:
        """The cursor, the title and the modes, as the program left them when it exited.

        :raises ValueError: If the command had no terminal.
        """
        if self._details.terminal is None:
            raise ValueError("terminal needs a terminal: run the program with tty=True")
        return self._details.terminal

    def json(self, stream: str = "stdout") -> Any:
        """Parse a stream as one JSON value.

        :param stream: ``"stdout"`` or ``"stderr"``.
        :raises ValueError: With the transcript, if it isn't JSON.
        """
        return self._parse(parse_json, stream)

    def jsonl(self, stream: str = "stdout") -> list[Any]:
        """Parse a stream as one JSON value on each line that isn't blank.

        :param stream: ``"stdout"`` or ``"stderr"``.
        :raises ValueError: With the transcript, if a line isn't JSON.
        """
        return list(self._parse(parse_jsonl, stream))

    def check_returncode(self) -> None:
        """Require success.

        :raises CommandFailed: Unless the exit code is 0.
        """
        if self.returncode:
            raise CommandFailed(self)

    def _parse(self, parser: Any, stream: str) -> Any:
        if stream not in ("stdout", "stderr"):
            raise ValueError(f"stream must be 'stdout' or 'stderr', not {stream!r}")
        try:
            return parser(self.stdout_bytes if stream == "stdout" else self.stderr_bytes, stream)
        except ValueError as error:
            raise showing(self, ValueError(f"{error}\n\n{transcript(self)}")) from None

    @hiding_only_inherited()
    def __str__(self) -> str:
        return transcript(self)

    @hiding_only_inherited()
    def __repr__(self) -> str:
        command = self._details.command_line.removeprefix("$ ")
        return f"<CommandResult of {command}: {_status(self)}>"


def details_of(result: CommandResult) -> CommandDetails:
    """Return what the kit knows of a command beyond its public fields."""
    return result._details


def printed_on(result: CommandResult, name: str) -> bytes:
    """Return one stream by its name in ``Output``. This doesn't count as the test reading it."""
    data: bytes = result._details.only_on_terminal if name == "terminal" else vars(result)[f"{name}_bytes"]
    return data


def watch_reading(result: CommandResult, reading: Reading) -> None:
    """Note in ``reading`` what is read of the result from now on. Earlier reads were the kit's."""
    for decoded in ("stdout", "stderr", "text", "styled_text"):
        vars(result).pop(decoded, None)
    result._reading = reading


# Transcripts


def transcript(result: CommandResult, shown_streams: Collection[str] = ()) -> str:
    """Return the transcript for a message, which may have just shown some streams in full.

    Unlike ``str(result)``, it hides every secret.
    """
    return f"{result._details.command_line}\n{transcript_body(result, SHOWN_LINES, shown_streams)}"


def transcript_body(result: CommandResult, lines: int, shown_streams: Collection[str] = ()) -> str:
    """Return a transcript without its command line, with each stream cut to that many lines at each end."""
    about = result._details
    streams = [] if about.is_typed else [("stdin", about.stdin)]
    if "stdout" not in about.on_terminal:
        streams.append(("stdout", result.stdout_bytes))
    if "stderr" not in about.on_terminal:
        streams.append(("stderr", result.stderr_bytes))
    if about.view:
        streams.append(("terminal", about.view.text.encode()))
    is_excerpt = about.ending is not None or vars(result)["returncode"] is None
    parts = []
    for name, data in streams:
        if data and name in shown_streams:
            parts.append(f"[{name} is shown above]")
        elif data:
            text = clip(data if name == "stdin" else pipes.unified(data), lines, is_excerpt=is_excerpt)
            parts.append(f"[{name}]\n" + text.removesuffix("\n"))
    if about.view:
        parts += _screens(about.view, lines)
    return "\n".join([*parts, *about.notes, last_line_of(result)])


def last_line_of(result: CommandResult) -> str:
    """Return the line of a transcript that says how the command ended."""
    return f"[{_status(result)} after {result.duration:.2f} s]"


def _screens(view: View, lines: int) -> Iterator[str]:
    """Yield a transcript's section for each screen that the terminal's text doesn't already show."""
    is_repeat = view.screen == view.text and clip(view.text.encode(), lines) == visible(view.text)
    if not is_repeat:
        yield f"[screen]\n{whole_screen(view.screen, lines)}"
    if view.earlier_screen not in view.text:
        yield f"[earlier screen]\n{whole_screen(view.earlier_screen, lines)}"


def whole_screen(text: str, lines: int) -> str:
    """Format a screen for a message. It is cut only if a wrapped line began far above it."""
    shown = _trimmed(text).rstrip("\n") or "(blank)"
    return clip(shown.encode(), max(lines, 5 * text.count("\n")), is_excerpt=True)


def _trimmed(text: str) -> str:
    """Remove the spaces at the end of each line, in linear time."""
    return re.sub(r"(?m) (?<!  ) *$", "", text)


def _status(result: CommandResult) -> str:
    ending = result._details.ending
    return exit_label(vars(result)["returncode"]) if ending is None else ending.value


# Exit codes

# Those with which Windows reports a crash. No other system has codes this large.
_NAMES = {
    0x40000015: "fatal application exit",
    0x80000003: "breakpoint",
    0xC0000005: "access violation",
    0xC000001D: "illegal instruction",
    0xC0000094: "division by zero",
    0xC00000FD: "stack overflow",
    0xC0000135: "DLL not found",
    0xC0000139: "entry point not found",
    0xC0000142: "DLL failed to start",
    0xC0000374: "heap corruption",
    0xC0000409: "abort, or stack buffer overrun",
    0xE0434352: "unhandled .NET exception",
    0xE06D7363: "unhandled C++ exception",
}
_SYSTEM_ERRORS = range(0xC0000000, 0xC0010000)  # Not all large codes: exit(-1) gives 0xFFFFFFFF.
_ENDED_BY_CTRL_C = 0xC000013A


def is_windows_crash(code: int) -> bool:
    return code in _NAMES or (code in _SYSTEM_ERRORS and code != _ENDED_BY_CTRL_C)


def windows_cause(code: int) -> str | None:
    """Return what made Windows end a program with this code, or None if it is an ordinary one."""
    if code == _ENDED_BY_CTRL_C:
        return "Ctrl-C or Ctrl-Break"
    if not is_windows_crash(code):
        return None
    return f"0x{code:08X} ({_NAMES[code]})" if code in _NAMES else f"0x{code:08X}"


def exit_label(code: int | None) -> str:
    if code is None:
        return "still running"
    with contextlib.suppress(ValueError):
        if code < 0:
            return f"killed by {signal.Signals(-code).name}"
    if cause := windows_cause(code):
        return f"killed by {cause}"
    return f"exit {code}"


# Errors


def showing(result: CommandResult | None, error: _Error) -> _Error:
    """Note on an error that its message has this command's transcript, so that no report repeats that."""
    vars(error)[_SHOWN_COMMAND] = result._details.number if result else None
    return error


def commands_shown_by(error: BaseException | None) -> set[int]:
    """Return the numbers of the commands whose transcripts are in this error's traceback."""
    numbers = (getattr(each, _SHOWN_COMMAND, None) for each in chain_of(error))
    return {number for number in numbers if number is not None}


def chain_of(error: BaseException | None) -> list[BaseException]:
    """Return an error, and the earlier ones that its traceback shows."""
    chain: list[BaseException] = []
    while error is not None and not any(error is earlier for earlier in chain):
        chain.append(error)
        error = error.__cause__ if error.__suppress_context__ else error.__context__
    return chain


def drop_kit_frames(error: BaseException) -> None:
    """Cut the kit's frames from the end of the traceback of a command's error. Leave other errors alone.

    unittest does that by itself only for a failed assertion.
    """
    if not isinstance(error, (CommandFailed, CommandTimeout, OutputLimitExceeded)):
        return
    package = __name__.partition(".")[0]
    last_of_the_test = None
    entry = error.__traceback__
    while entry is not None:
        if str(entry.tb_frame.f_globals.get("__name__")).partition(".")[0] != package:
            last_of_the_test = entry
        entry = entry.tb_next
    if last_of_the_test is not None:
        last_of_the_test.tb_next = None


class CommandFailed(subprocess.CalledProcessError):
    """A command that had to succeed didn't. The message has its transcript.

    :ivar result: Its ``CommandResult``.
    """

    def __init__(self, result: CommandResult) -> None:
        self.returncode = result.returncode
        self.cmd = result.args
        self.result = result
        showing(result, self)

    # On demand, since catching the error is no look at what the command printed.
    @functools.cached_property
    def output(self) -> str:
        """The command's stdout, as in any ``CalledProcessError``."""
        return self.result.stdout

    @functools.cached_property
    def stderr(self) -> str:
        """The command's stderr."""
        return self.result.stderr

    def __str__(self) -> str:
        return f"expected exit code 0, got {self.returncode}\n\n{transcript(self.result)}"


class CommandTimeout(subprocess.TimeoutExpired):
    """A command, or a wait for it, ran out of time. The message has its transcript.

    :ivar result: Its ``CommandResult``, with all that it printed until then.
    """

    def __init__(self, result: CommandResult, timeout: float, awaited: str = "the command to exit") -> None:
        super().__init__(result.args, timeout, result.stdout, result.stderr)
        self.result = result
        showing(result, self)
        self._awaited = awaited

    def __str__(self) -> str:
        silence = self.result._details.silence
        if was_still_printing(self):
            advice = (
                "It was still printing. If it is only slow, raise timeout= or the class's command_timeout."
            )
        elif silence is None:
            advice = "It had printed nothing."
        else:
            advice = f"It had printed nothing for the last {silence:.2f} s."
        problem = f"timed out after {self.timeout:g} s waiting for {self._awaited}"
        return f"{problem}\n{advice}\n\n{transcript(self.result)}"


def awaited_by(error: CommandTimeout) -> str:
    """Return the words for what was being waited for when the time ran out."""
    return error._awaited


def was_still_printing(error: CommandTimeout) -> bool:
    """Tell whether more time might have helped. A silent program is probably stuck."""
    silence = error.result._details.silence
    return silence is not None and silence < min(error.timeout / 2, _LONGEST_PAUSE_IN_PRINTING)


class OutputLimitExceeded(subprocess.SubprocessError):
    """A command printed more than ``max_output`` bytes and was ended.

    :ivar result: Its ``CommandResult``, with the output cut to the limit.
    """

    def __init__(self, result: CommandResult, limit: int) -> None:
        self.result = result
        showing(result, self)
        self._limit = limit

    def __str__(self) -> str:
        return (
            f"the command printed more than {self._limit:,} bytes and was ended. "
            f"If that much is expected, raise max_output.\n\n{transcript(self.result)}"
        )
