"""The signals of Linux, macOS and their kin, and the state of them that a child inherits."""

import _signal  # type: ignore[import-not-found]  # Without the enums, asking for all takes a microsecond.
import signal
import sys
from collections.abc import Callable

assert sys.platform != "win32"

CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP)
REQUESTS_TO_END = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGKILL)
QUIT = signal.SIGQUIT
TERMINATED = KILLED_BY_ID = -signal.SIGTERM
# Python itself ignores these two, and subprocess restores them.
SIGNALS = [int(number) for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}]


def signal_reset() -> Callable[[], None] | None:
    """Return a function for a child to call before exec, which undoes the ignoring and blocking of signals.

    Usually there is nothing to undo. That gives None, and then subprocess can start the child without a fork.
    """
    ignored = [number for number in SIGNALS if _signal.getsignal(number) == _signal.SIG_IGN]
    if not ignored and not _signal.pthread_sigmask(_signal.SIG_BLOCK, ()):
        return None

    def reset() -> None:
        for number in ignored:
            _signal.signal(number, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_SETMASK, ())

    return reset


def keep_exit_codes() -> None:
    """Stop ignoring SIGCHLD, or the kernel discards exit codes and subprocess reports each as 0."""
    if _signal.getsignal(signal.SIGCHLD) == _signal.SIG_IGN:
        try:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        except ValueError:
            raise RuntimeError(
                "SIGCHLD is ignored, so exit codes would be lost, and only the main thread can change that: "
                "call signal.signal(signal.SIGCHLD, signal.SIG_DFL) there first"
            ) from None
