"""The few signals that Windows has."""

# ruff: noqa: E402
import sys

assert sys.platform == "win32"

import contextlib
import signal
from ctypes.wintypes import DWORD, PDWORD

from .kernel import function

__unittest = __tracebackhide__ = True

# SIGILL, SIGABRT, SIGFPE and SIGSEGV as Unix numbers them. Node and Git's shell exit with 128 plus those.
CRASHES = (4, 6, 8, 11)
REQUESTS_TO_END = (signal.SIGTERM, signal.CTRL_BREAK_EVENT, signal.SIGBREAK)
QUIT = signal.SIGBREAK
TERMINATED = 1
KILLED_BY_ID = int(signal.SIGTERM)
SIGNALS = [int(number) for number in signal.valid_signals()]

_MOST_ON_A_CONSOLE = 4096
_list_console = function("GetConsoleProcessList", PDWORD, DWORD, returns=DWORD)


def keep_exit_codes() -> None:
    """Do nothing, since no signal's state can lose an exit code here."""


def require_console_shared_with(pid: int) -> None:
    """Raise unless Ctrl-Break can reach that process. Sent anyway, it might reach others on the console."""
    ids = (DWORD * _MOST_ON_A_CONSOLE)()
    with contextlib.suppress(OSError):  # This process has no console.
        _list_console(ids, len(ids))
    if pid not in ids:
        raise RuntimeError(
            "Windows sends CTRL_BREAK_EVENT only through a console, and the program shares none with the "
            "test: wait for its first output, run the tests in a console, or send signal.SIGTERM"
        )
