"""The warnings for a program that failed while its test looked the other way."""

import signal
from collections.abc import Callable, Collection

from ..text.display import clip
from .result import CommandResult, details_of, status_of, watch_reading

_SHOWN_LINES = 10
CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP)
REQUESTS_TO_END = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGKILL)


def unread_failure(result: CommandResult) -> Callable[[], str]:
    """Return a function that gives a warning about this failed command, or ``""`` once the test read it."""
    complaint = (
        f"a command failed, and the test never read its exit code or its stderr:\n{_summary(result)}\n"
        "If it has to succeed, pass check=True. Otherwise check its exit code before the sandbox ends."
    )
    reading = watch_reading(result)  # Not the result itself, which may be large.
    return lambda: "" if reading.has_happened else complaint


def unnoticed_exit(result: CommandResult, sent_signals: Collection[int], may_have_been_killed: bool) -> str:
    """Return the warning for a spawned program that failed, or ``""`` if the test or the kit ended it."""
    code = result.returncode
    if not code or -code in sent_signals or (may_have_been_killed and -code in REQUESTS_TO_END):
        return ""
    was_asked_to_end = details_of(result).ending or any(number in REQUESTS_TO_END for number in sent_signals)
    if was_asked_to_end and -code not in CRASHES:
        return ""
    return (
        "a spawned program failed by itself, and the test never called wait() or poll():\n"
        f"{_summary(result)}\n"
        "Check how it ends, as in assertExit(process.wait(), 0), or that it still runs, with poll()."
    )


def _summary(result: CommandResult) -> str:
    """Return a short transcript: the command line, the last lines of its errors, and its status."""
    details = details_of(result)
    name = "output" if details.stderr_is_merged else "stderr"
    if "stderr" in details.on_terminal:
        printed = result.text.encode()
    elif details.stderr_is_merged:
        printed = result.stdout_bytes
    else:
        printed = result.stderr_bytes
    last_lines = b"\n".join(printed[-100 * _SHOWN_LINES :].rstrip().split(b"\n")[-_SHOWN_LINES:])
    lines = [details.command_line]
    if last_lines:
        lines += [f"[end of {name}]", clip(last_lines, _SHOWN_LINES)]
    return "\n".join([*lines, f"[{status_of(result.returncode)}]"])
