"""Keeps inherited signal state from changing a result, and Ctrl-C from leaving a mess."""

import _signal  # type: ignore[import-not-found]  # Without the enums, asking for all takes a microsecond.
import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

# Python itself ignores these two, and subprocess restores them.
_SIGNALS = [int(number) for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}]


def signal_reset() -> Callable[[], None] | None:
    """What a child of this thread must do before exec, since ignoring and blocking a signal survive that.

    Usually it is nothing, and then subprocess can start the child without a fork.
    """
    ignored = [number for number in _SIGNALS if _signal.getsignal(number) == _signal.SIG_IGN]
    if not ignored and not _signal.pthread_sigmask(_signal.SIG_BLOCK, ()):
        return None

    def reset() -> None:
        for number in ignored:
            _signal.signal(number, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_SETMASK, ())

    return reset


def keep_exit_codes() -> None:
    """While SIGCHLD is ignored the kernel discards exit codes, and subprocess reports each as 0."""
    if _signal.getsignal(signal.SIGCHLD) == _signal.SIG_IGN:
        try:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        except ValueError:
            raise RuntimeError(
                "SIGCHLD is ignored, so exit codes would be lost, and only the main thread can change that: "
                "call signal.signal(signal.SIGCHLD, signal.SIG_DFL) there first"
            ) from None


@contextlib.contextmanager
def ctrl_c_put_off() -> Iterator[list[int]]:
    """The first Ctrl-C takes effect after the block, and a second at once. The list shows if one has come."""
    usual = _signal.getsignal(signal.SIGINT)
    presses: list[int] = []
    if not callable(usual) or threading.current_thread() is not threading.main_thread():
        yield presses
        return

    def put_off(number: int, frame: object) -> None:
        presses.append(number)
        if len(presses) > 1:
            usual(number, frame)

    _signal.signal(signal.SIGINT, put_off)
    try:
        yield presses
    finally:
        _signal.signal(signal.SIGINT, usual)
        if len(presses) == 1:
            usual(signal.SIGINT, None)
