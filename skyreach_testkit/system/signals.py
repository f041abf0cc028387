"""Keeps a signal's handler, such as that of Ctrl-C or a time limit, from leaving a mess."""

import _signal  # type: ignore[import-not-found]  # Without the enums, asking for all takes a microsecond.
import contextlib
import functools
import os
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

from . import processes

_Handler = Callable[[int, FrameType | None], object]


class HeldSignals:
    """The signals whose handlers have yet to run. It is true if Ctrl-C is among them."""

    def __init__(self) -> None:
        self.handlers = _handlers()
        self.holder: int | None = os.getpid()  # None afterwards. A forked child would never deliver them.
        self._pending: dict[int, FrameType | None] = {}

    def __bool__(self) -> bool:
        return signal.SIGINT in self._pending

    def receive(self, number: int, frame: FrameType | None) -> None:
        """Stand in for a signal's handler."""
        if number == signal.SIGINT and self:
            self.handlers[number](number, self._pending.pop(number))
            self.handlers[number](number, frame)
        elif self.holder == os.getpid():
            self._pending[number] = frame
        else:
            self.handlers[number](number, frame)

    def deliver(self) -> None:
        """Run the handlers of the signals that have come. Call it where any exception is safe."""
        for number in list(self._pending)[:1]:
            try:
                self.handlers[number](number, self._pending.pop(number, None))
            finally:
                self.deliver()

    def put_handlers_back(self) -> None:
        for number, handler in self.handlers.items():
            _put_back(number, handler, self.receive)


@contextlib.contextmanager
def signals_held() -> Iterator[HeldSignals]:
    """Put off Python's signal handlers until the block ends, or calls ``deliver``.

    A handler can raise between any two steps of the main thread, as those of Ctrl-C and pytest-timeout do,
    and no ``finally`` is proof against that. A second Ctrl-C is not put off, in case the block is stuck.
    """
    # Blocking the signals won't do: another thread would take them, and Python would still run the handlers.
    held = HeldSignals()
    try:
        for number in held.handlers:
            _signal.signal(number, held.receive)
        yield held
    finally:
        try:
            held.put_handlers_back()
        finally:
            held.holder = None
            held.put_handlers_back()  # The first to be put back may have raised at once.
            held.deliver()


@contextlib.contextmanager
def errors_of_handlers() -> Iterator[list[BaseException]]:
    """Yield a list that gains whatever a signal's handler raises during the block, as a time limit does."""
    errors: list[BaseException] = []

    def call(handler: _Handler, number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except BaseException as error:
            errors.append(error)
            raise

    with contextlib.ExitStack() as undo:
        for number, handler in _handlers().items():
            stand_in = functools.partial(call, handler)
            undo.callback(_put_back, number, handler, stand_in)
            _signal.signal(number, stand_in)
        yield errors


def _handlers() -> dict[int, _Handler]:
    """Return Python's handler for each signal that has one. They run only on the main thread."""
    numbers = processes.SIGNALS if threading.current_thread() is threading.main_thread() else ()
    return {number: handler for number in numbers if callable(handler := _signal.getsignal(number))}


def _put_back(number: int, handler: _Handler, stand_in: _Handler) -> None:
    if _signal.getsignal(number) == stand_in:  # Otherwise the test's code has set another.
        _signal.signal(number, handler)
