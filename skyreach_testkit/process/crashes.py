"""Tells a crash from an ordinary failure, such as a refusal of bad input."""

import re
import signal

from ..system.signals import CRASHES
from ..terminal.pty import plain_text
from ..text.display import decode
from .exit_codes import is_windows_crash, windows_cause
from .result import CommandResult, printed_on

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
    if not code:
        return False
    if code < 0 or code in _COULD_NOT_RUN or fatal_signal(code) in CRASHES or windows_cause(code):
        return True
    return _stream_with_trace(result) is not None


def is_fault(code: int) -> bool:
    """Tell whether the system itself ended the program for a fault, such as a bad address."""
    return -code in CRASHES or is_windows_crash(code)


def has_crashed_in_handler(result: CommandResult) -> bool:
    """Tell whether a program that was asked to end printed a stack trace that the request doesn't explain."""
    stream = _stream_with_trace(result)
    return stream is not None and not re.search(_TRACE_OF_A_REQUEST, printed_on(result, stream))


def fatal_signal(code: int) -> int | None:
    """Return the signal that an exit code stands for: the program's own, or one that a shell passes on."""
    if code < 0:
        return -code
    return code - _SHELL_SIGNAL_BASE if 0 < code - _SHELL_SIGNAL_BASE < signal.NSIG else None


def error_stream(result: CommandResult) -> str:
    """Return the name of the stream that has the command's errors.

    That is the one with a stack trace. Otherwise it is stderr, or with nothing there stdout, where a merge
    or a shell's ``2>&1`` puts them.
    """
    return _stream_with_trace(result) or ("stderr" if printed_on(result, "stderr") else "stdout")


def _stream_with_trace(result: CommandResult) -> str | None:
    for name in ("stderr", "stdout"):
        printed = plain_text(decode(printed_on(result, name)))
        if re.search(f"(?m)^(?:{'|'.join(_TRACE_LINES)})", printed):
            return name
    return None
