"""The kit's ends of a program's stdin, stdout, stderr and terminal."""

from __future__ import annotations

import contextlib
import os
import select
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..system.outlet import Outlet
from ..text.display import clip
from .output import Output
from .wiring import Wiring, open_ends

if TYPE_CHECKING:
    from ..terminal.keyboard import Keyboard

_CHUNK = 1 << 16
_LARGEST_PIPE = 1 << 20
_KEPT_BYTES = 2000
# A Ctrl-C that lands just before poll(), or on another thread, is raised only once poll() returns.
_LONGEST_WAIT = 0.2


class Streams:
    """Moves bytes both ways without ever blocking on one stream. Only one thread may ``transfer``.

    Pipes, not files: a program that writes to /dev/stdout would truncate a file.
    """

    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self.sent: list[bytes] = []
        self.output = Output(wiring)
        ends = open_ends(wiring)
        self.program_ends = ends.program
        self._outputs = ends.outputs
        self._wakeups = ends.wakeups
        self._waker: int | None = ends.waker
        self._lock = threading.Lock()
        self._stdin = Outlet(ends.stdin)
        self._terminal_input = Outlet(ends.keyboard)
        self._keyboard: Keyboard | None = None
        if ends.program.terminal is not None:
            from ..terminal import keyboard  # Only now, since it needs termios.

            self._keyboard = keyboard.Keyboard(self._terminal_input, ends.program.terminal)
        if wiring.input is not None:
            self._stdin.write(wiring.input)
            self._stdin.close_when_sent()

    @property
    def held_open(self) -> bool:
        return bool(self._outputs)

    @property
    def is_holding_keys(self) -> bool:
        return self._keyboard is not None and self._keyboard.is_holding

    def send(self, text: bytes, keys: Sequence[bytes] = ()) -> None:
        """To the terminal if there is one, else to stdin. What can't go at once, ``transfer`` delivers."""
        data = b"".join([text, *keys])
        with self._lock:
            if self._keyboard is None:
                self._stdin.write(data)
            else:
                self._keyboard.type(text, keys, follows_output=self.output.last_printed_at is not None)
            self.sent.append(data)
        if self._backed_up() or self.is_holding_keys:
            self.wake()

    def close_stdin_pipe(self) -> None:
        with self._lock:
            self._stdin.close_when_sent()

    def wake(self) -> None:
        """Make a ``transfer`` in another thread return."""
        with self._lock, contextlib.suppress(BlockingIOError):
            if self._waker is not None:
                os.write(self._waker, b".")

    def transfer(self, timeout: float | None) -> None:
        """Wait a while for something to move, and move it."""
        poll = select.poll()
        for fd in (*self._outputs, self._wakeups):
            poll.register(fd, select.POLLIN)
        for fd in self._backed_up():
            poll.register(fd, select.POLLOUT)
        wait = _LONGEST_WAIT if timeout is None else min(max(timeout, 0), _LONGEST_WAIT)
        if self._keyboard is not None and self._keyboard.is_holding:
            wait = min(wait, self._keyboard.pause())
        for fd, _ in poll.poll(wait * 1000):
            if fd == self._wakeups:
                os.read(fd, 256)
            elif fd in self._outputs:
                self._read(fd)
        with self._lock:
            self._stdin.flush()
            if self._keyboard is not None:
                self._keyboard.deliver()

    def after_exit(self) -> None:
        """Take what the program left in the pipes, without waiting for others that hold them."""
        with self._lock:
            self._stdin.close()
            if self._keyboard is not None:
                self._keyboard.close()
        for fd in set(self.program_ends):
            if fd is not None:
                os.close(fd)
        for fd, name in list(self._outputs.items()):
            kept = self.output.kept[name]
            enough = len(kept) + _LARGEST_PIPE
            while self._read(fd) and len(kept) < enough:
                pass
        self.output.stop_drawing()  # The screen stays as the program left it, whatever its daemons print.

    def close(self) -> None:
        with self._lock:
            for fd in (*self._outputs, self._wakeups, self._waker):
                if fd is not None:
                    os.close(fd)
            self._outputs = {}
            self._waker = None

    def _backed_up(self) -> list[int]:
        outlets = (self._stdin, self._terminal_input)
        return [fd for outlet in outlets if outlet.is_backed_up and (fd := outlet.fd) is not None]

    def _read(self, fd: int) -> bool:
        try:
            data = os.read(fd, _CHUNK)
        except BlockingIOError:
            return False
        except OSError:  # A terminal reports its end as EIO.
            data = b""
        if not data:
            del self._outputs[fd]
            os.close(fd)
        elif answers := self.output.add(self._outputs[fd], data):
            with self._lock:
                self._terminal_input.write(answers)  # Ahead of held keys, since the program waits for them.
        return bool(data)


class LeftoverOutput:
    """Reads on after a command, so that its daemon neither blocks on a full pipe nor dies of a closed one."""

    def __init__(self, streams: Streams, command_line: str) -> None:
        self._streams = streams
        self._command_line = command_line
        self._wanted = True
        self._thread = threading.Thread(target=self._drain, name="skyreach-leftovers", daemon=True)
        self._thread.start()

    def _drain(self) -> None:
        while self._wanted and self._streams.held_open:
            self._streams.transfer(None)
            self._streams.output.keep_only_last(_KEPT_BYTES)
        if self._streams.held_open:
            self._streams.transfer(0)
        self._streams.close()

    def close(self) -> list[str]:
        """Stop reading, and return transcript lines with the last of what was read."""
        self._wanted = False
        self._streams.wake()
        self._thread.join()
        command = self._command_line.removeprefix("$ ")
        return [
            f"[later {name} of {command}]\n" + clip(bytes(data), 10).removesuffix("\n")
            for name, data in self._streams.output.kept.items()
            if data
        ]
