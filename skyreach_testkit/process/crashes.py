"""Tells a crash from an ordinary failure, and warns of a program that failed while its test looked away."""

import copy
import re
import signal
import weakref
from collections.abc import Callable

from ..system import pipes, processes
from ..terminal.plain_text import plain_text
from ..text.display import clip, decode, hidden_near_the_ends
from .result import (
    CommandResult,
    Reading,
    details_of,
    exit_label,
    is_windows_crash,
    printed_on,
    watch_reading,
    windows_cause,
)

# What a crash is

_COULD_NOT_RUN = (126, 127, 9009)  # From a shell. The last is cmd's.
_SHELL_SIGNAL_BASE = 128  # A shell exits with this plus the number of the signal that killed its command.

# How Python, inquirer, Node, Go and Java name the trace that Ctrl-C or Ctrl-\ causes by itself.
_TRACE_OF_A_REQUEST = rb"KeyboardInterrupt|ExitPromptError|AbortError|SIGQUIT: quit|Full thread dump"
# Each matches the start of a line that only a stack trace has.
_TRACE_LINES = (
    r'  [ |]*File ".*", line \d+(?:, in .+)?$',  # Python
    r'.*Traceback \(most recent call last\):\n.*  File "',  # Python, behind a prefix such as "remote: "
    r"Fatal Python error: ",  # Python, if the interpreter itself fails
    r"[╭┌+][─-]+ Traceback \(most recent call last\) ",  # Python, in the box that rich draws
    r"    at .*:\d+:\d+\)(?: \{)?$",  # Node, in a named function
    r"    at (?:async )?(?:[/\[]|[A-Za-z]+:).*:\d+:\d+(?: \{)?$",  # Node, elsewhere
    r"Node\.js v\d+\.\d+\.\d+$",  # Node's last line, also if what was thrown has no stack
    r"goroutine \d+ [^\[\n]*\[.*\]:$",  # Go
    r".*thread '[^'\n]*' (?:\(\d+\) )?panicked at ",  # Rust, whose older versions start no new line
    r"(?:\t| {8})at [\w$./<>@-]+\((?:[\w$]+\.\w+(?::\d+)?|Native Method|Unknown Source)\)",  # Java
    r'Exception in thread "',  # Java, also if the exception has no stack
)


def has_crashed(result: CommandResult) -> bool:
    """Tell whether a command died of a signal, could not be run, or failed with a stack trace."""
    code = result.returncode
    return bool(code) and (_is_code_of_crash(code) or _stream_with_trace(result) is not None)


def _is_code_of_crash(code: int) -> bool:
    is_signal = code < 0 or _fatal_signal(code) in processes.CRASHES
    return is_signal or code in _COULD_NOT_RUN or windows_cause(code) is not None


def is_fault(code: int) -> bool:
    """Tell whether the system itself ended the program for a fault, such as a bad address."""
    return -code in processes.CRASHES or is_windows_crash(code)


def _fatal_signal(code: int) -> int | None:
    """Return the signal that an exit code stands for: the program's own, or one that a shell passes on."""
    if code < 0:
        return -code
    return code - _SHELL_SIGNAL_BASE if 0 < code - _SHELL_SIGNAL_BASE < signal.NSIG else None


def _stream_with_trace(result: CommandResult) -> str | None:
    """Return the name of the stream that has a stack trace, if one has."""
    details = details_of(result)
    for name in ("stderr", "stdout"):
        printed = plain_text(decode(printed_on(result, name)))
        # A full-screen program moves the cursor to start a line, where others print a line's end.
        if printed and details.view and name in details.on_terminal:
            printed += f"\n{details.view.text}"
        if re.search(f"(?m)^(?:{'|'.join(_TRACE_LINES)})", printed):
            return name
    return None


# The warnings for a failure that the test didn't notice

_SHOWN_LINES = 10


class _Failure:
    """What the warnings say of a program that failed. It doesn't hold the result, which may be large."""

    def __init__(self, result: CommandResult) -> None:
        self.trace = _stream_with_trace(result)
        self.is_crash = self.trace is not None or _is_code_of_crash(result.returncode)
        self.summary = _summary(result, self.trace, self.is_crash)
        self._error_stream = details_of(result).error_stream

    def warning(self, reading: Reading, *, is_strict: bool) -> str:
        """Return the warning for what the test hasn't read, or ``""`` if none is due.

        A crash is excused by a look at the exit code, and at stderr too if that has a stack trace. Any other
        failure matters only to a strict test, and either look excuses it.
        """
        saw_errors = self._error_stream in reading.streams
        if not reading.saw_exit_code and (self.is_crash or (is_strict and not saw_errors)):
            how, what = (" with a crash", "exit code") if self.is_crash else ("", "exit code or its stderr")
            return (
                f"a command failed{how}, and the test never read its {what}:\n{self.summary}\n"
                "If it has to succeed, pass check=True to run. Otherwise check its exit code before the "
                "sandbox ends."
            )
        if self.trace == self._error_stream and not saw_errors:
            return (
                "a command crashed with a stack trace, and the test read its exit code but never its "
                f"stderr:\n{self.summary}\n"
                "If it should refuse, expect REFUSED as its exit code, or check its message with stderr=. "
                "If it should crash, check stderr for that."
            )
        return ""


def unread_failure(result: CommandResult, is_strict: Callable[[], bool]) -> Callable[[], str]:
    """Return a function that gives the warning about this failed command, or ``""`` if none is due."""
    failure = _Failure(result)
    reading = Reading()
    watch_reading(result, reading)
    return lambda: failure.warning(reading, is_strict=is_strict())


class ExitWatch:
    """What the test did to a spawned program, and what it has learnt of how the program ended."""

    def __init__(self) -> None:
        self.knows_of_exit = False
        self.may_have_signalled = False  # In a way that the kit doesn't see, as by the program's id.
        self.reading = Reading()
        self._sent_signals: set[int] = set()
        self._typed_since_signal = False
        self._handed_out: weakref.ref[CommandResult] | None = None

    def note_signal(self, number: int) -> None:
        self._sent_signals.add(number)
        self._typed_since_signal = False

    def note_input(self) -> None:
        self._typed_since_signal = True

    def hand_out(self, result: CommandResult) -> CommandResult:
        """Return the test's own copy of the result, so that the kit's reads don't count as the test's."""
        held = self.held_result()
        if held is None:
            held = copy.copy(result)
            watch_reading(held, self.reading)
            self._handed_out = weakref.ref(held)
        return held

    def held_result(self) -> CommandResult | None:
        """Return the test's copy of the result, if the test still holds that."""
        return self._handed_out() if self._handed_out else None

    def warning(self, result: CommandResult) -> str:
        """Return the warning for the program's end, or ``""`` if none is due."""
        if not result.returncode:
            return ""
        failure = _Failure(result)
        if self._was_ended(result, failure.trace):
            return ""
        if not self.knows_of_exit and (failure.is_crash or not self._was_asked_to_end()):
            return (
                "a spawned program failed by itself, and the test never called wait() or poll():\n"
                f"{failure.summary}\n"
                "Check how it ends, as in assertExit(process.wait(), 0), or that it still runs, with poll()."
            )
        return failure.warning(self.reading, is_strict=False)

    def _was_asked_to_end(self) -> bool:
        return not self._sent_signals.isdisjoint(processes.REQUESTS_TO_END)

    def _was_ended(self, result: CommandResult, trace: str | None) -> bool:
        """Tell whether the test or the kit brought this exit about. ``trace`` is the stream with one."""
        code = result.returncode
        number = _fatal_signal(code)
        if number in self._sent_signals or (
            code == processes.TERMINATED and signal.SIGTERM in self._sent_signals
        ):
            return True
        if number in processes.CRASHES or is_windows_crash(code):
            return False
        if details_of(result).ending is not None:
            return True
        if trace and not re.search(_TRACE_OF_A_REQUEST, printed_on(result, trace)):
            return False  # Its handler for the signal has crashed.
        if self.may_have_signalled and (number is not None or code == processes.KILLED_BY_ID):
            return True
        # A test that types on after Ctrl-C has only cancelled something, as at a REPL.
        return self._was_asked_to_end() and not self._typed_since_signal


def _summary(result: CommandResult, trace: str | None, is_crash: bool) -> str:
    """Return a short transcript: the command line, the last lines of its errors, and its status."""
    details = details_of(result)
    # A merge, or a shell's 2>&1, puts errors on stdout.
    may_be_on_stdout = (is_crash or details.stderr_is_merged) and not printed_on(result, "stderr")
    stream = trace or ("stdout" if may_be_on_stdout else "stderr")
    printed = result.text.encode() if stream in details.on_terminal else printed_on(result, stream)
    printed = hidden_near_the_ends(pipes.unified(printed), is_excerpt=details.ending is not None)
    last_lines = b"\n".join(printed[-100 * _SHOWN_LINES :].rstrip().split(b"\n")[-_SHOWN_LINES:])
    lines = [details.command_line]
    if last_lines:
        lines += [f"[end of {'stderr' if stream == 'stderr' else 'output'}]", clip(last_lines, _SHOWN_LINES)]
    return "\n".join([*lines, f"[{exit_label(result.returncode)}]"])
