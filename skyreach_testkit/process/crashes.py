"""Tells a crash from an ordinary failure, such as a refusal of bad input."""

import re
import signal

from ..terminal.pty import plain_text
from ..text.display import decode
from .result import CommandResult, printed_on

CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP)
_COULD_NOT_RUN = (126, 127)
_SHELL_SIGNAL_BASE = 128  # A shell exits with this plus the number of the signal that killed its command.

# Each matches the start of a line that only a stack trace has.
_TRACE_LINES = (
    r'  [ |]*File ".*", line \d',  # Python
    r"[╭┌+][─-]+ Traceback \(most recent call last\) ",  # Python, in the box that rich draws
    r"    at .*:\d+:\d+\)?(?: \{)?$",  # Node
    r"Node\.js v\d+\.\d+\.\d+$",  # Node's last line, also if what was thrown has no stack
    r"goroutine \d+ [^\[\n]*\[.*\]:$",  # Go
    r"thread '.*' (?:\(\d+\) )?panicked at ",  # Rust
    r"(?:\t| {8})at [\w$./<>@-]+\((?:[\w$]+\.\w+(?::\d+)?|Native Method|Unknown Source)\)",  # Java
    r'Exception in thread "',  # Java, also if the exception has no stack
)


def has_crashed(result: CommandResult) -> bool:
    """Tell whether a command died of a signal, could not be run, or failed with a stack trace."""
    code = result.returncode
    if not code:
        return False
    return code < 0 or code in _COULD_NOT_RUN or fatal_signal(code) in CRASHES or _has_stack_trace(result)


def fatal_signal(code: int) -> int | None:
    """Return the signal that an exit code stands for: the program's own, or one that a shell passes on."""
    if code < 0:
        return -code
    return code - _SHELL_SIGNAL_BASE if 0 < code - _SHELL_SIGNAL_BASE < signal.NSIG else None


def error_stream(result: CommandResult) -> str:
    """Return the name of the stream that has the command's errors.

    With nothing on stderr that is stdout, where a merge or a shell's ``2>&1`` puts them.
    """
    return "stderr" if printed_on(result, "stderr") else "stdout"


def _has_stack_trace(result: CommandResult) -> bool:
    printed = plain_text(decode(printed_on(result, error_stream(result))))
    return re.search(f"(?m)^(?:{'|'.join(_TRACE_LINES)})", printed) is not None
