"""The few signals that Windows has."""

import signal
import sys

assert sys.platform == "win32"

CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGILL, signal.SIGFPE)
REQUESTS_TO_END = (signal.SIGTERM, signal.CTRL_BREAK_EVENT, signal.SIGBREAK)
QUIT = signal.SIGBREAK
SIGNALS = [int(number) for number in signal.valid_signals()]


def keep_exit_codes() -> None:
    """Do nothing, since no signal's state can lose an exit code here."""
