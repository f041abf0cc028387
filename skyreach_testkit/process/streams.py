"""The kit's ends of a program's stdin, stdout, stderr and terminal, and what it has printed there."""

from __future__ import annotations

import contextlib
import math
import os
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..system import clocks
from ..system.line_ends import unified
from ..system.pipes import Outlet, read, wait_for_ready
from ..terminal.pty import Echo
from ..text.display import clip
from .wiring import Wiring, open_ends

if TYPE_CHECKING:
    from ..terminal.emulator import Emulator
    from ..terminal.keyboard import Keyboard

__unittest = __tracebackhide__ = True

_CHUNK = 1 << 16
_LARGEST_PIPE = 1 << 20
_KEPT_BYTES = 2000
_LINES_BEFORE_MARK = 3


class Output:
    """The bytes of each stream, and the screen if there is one. Only one thread adds to it."""

    def __init__(self, wiring: Wiring) -> None:
        # The last is used only if neither of the others is on the terminal.
        self.kept = {"stdout": bytearray(), "stderr": bytearray(), "terminal": bytearray()}
        self.last_printed_at: float | None = None
        self.terminal: Emulator | None = None
        self._wiring = wiring
        self._draw_until = math.inf
        self._marks: dict[str, int] = {}
        if wiring.tty:
            from ..terminal import emulator  # Only now, so that other commands don't pay for it.

            self.terminal = emulator.Emulator(wiring.size)

    @property
    def is_flooded(self) -> bool:
        return sum(map(len, self.kept.values())) > self._wiring.max_output

    def add(self, name: str, data: bytes) -> bytes:
        """Keep what the program printed. Return the terminal's answers to any queries in it."""
        self.kept[name] += data
        answers = b""
        if self.terminal and name == self._wiring.terminal_output and clocks.monotonic() < self._draw_until:
            answers = self.terminal.feed(data)
        self.last_printed_at = clocks.monotonic()
        return answers

    def stop_drawing(self, after: float = 0) -> None:
        """Stop updating the screen that many seconds from now. Later bytes are still kept."""
        self._draw_until = min(self._draw_until, clocks.monotonic() + after)

    def within_limit(self) -> dict[str, bytes]:
        """Return each stream so far, cut to a fair share of the limit, so that none pushes out another."""
        shortest_first = sorted(self.kept, key=lambda name: len(self.kept[name]))
        room = self._wiring.max_output
        cut: dict[str, bytes] = {}
        for name in shortest_first:
            share = room // (len(self.kept) - len(cut))
            cut[name] = bytes(self.kept[name])[:share]
            room -= len(cut[name])
        return cut

    def mark(self) -> None:
        """Note how much has been printed when a test begins that shares this program with other tests."""
        self._marks = {name: len(data) for name, data in self.kept.items()}

    def since_mark(self) -> dict[str, bytes]:
        """Return each stream for a report, with what came before the ``mark`` cut to a few lines."""
        streams = self.within_limit()
        for name, mark in self._marks.items():
            if before := clip(streams[name][:mark], _LINES_BEFORE_MARK).removesuffix("\n"):
                streams[name] = f"{before}\n[this test began here]\n".encode() + streams[name][mark:]
        return streams

    def keep_only_last(self, count: int) -> None:
        for data in self.kept.values():
            del data[: max(len(data) - count, 0)]


class Streams:
    """Moves bytes both ways without ever blocking on one stream. Only one thread may ``transfer``.

    Pipes, not files: a program that writes to /dev/stdout would truncate a file.
    """

    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self.sent: list[bytes] = []
        self.output = Output(wiring)
        self.caught_up_at = -math.inf  # All that was printed before this time has been read.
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
            from ..terminal import keyboard  # Only now, so that other commands don't pay for it.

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

    def has_unread_keys(self) -> bool:
        """Tell whether the terminal has input that the program could read, but hasn't yet."""
        with self._lock:
            return self._keyboard is not None and self._keyboard.has_unread_input()

    def echo(self) -> Echo:
        """Tell who would echo what is typed now."""
        with self._lock:
            return Echo.NONE if self._keyboard is None else self._keyboard.echo()

    def send(self, text: bytes, keys: Sequence[bytes] = ()) -> None:
        """Send input to the terminal, or else to stdin. ``transfer`` delivers what can't go at once."""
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

    def transfer(self, timeout: float) -> None:
        """Wait up to that many seconds for output, or for room for input, and move what is ready."""
        wait = timeout
        if self._keyboard is not None and self._keyboard.is_holding:
            wait = min(wait, self._keyboard.pause())
        began = clocks.monotonic()
        had_output = False
        for fd in wait_for_ready([*self._outputs, self._wakeups], self._backed_up(), wait):
            if fd == self._wakeups:
                with contextlib.suppress(BlockingIOError):
                    read(fd, 256)
            else:
                had_output |= self._read(fd)
        if not had_output:
            self.caught_up_at = began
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
        """Return the descriptors for which input is waiting to be written."""
        outlets = (self._stdin, self._terminal_input)
        return [fd for outlet in outlets if outlet.is_backed_up and (fd := outlet.fd) is not None]

    def _read(self, fd: int) -> bool:
        """Read one chunk of output, or close the stream at its end. Return whether there was any."""
        try:
            data = read(fd, _CHUNK)
        except BlockingIOError:
            return False
        except OSError:  # A terminal reports its end as EIO.
            data = b""
        if not data:
            del self._outputs[fd]
            os.close(fd)
            return False
        name = self._outputs[fd]
        if self.wiring.listener is not None:
            self.wiring.listener.printed(name, data)
        if answers := self.output.add(name, data):
            with self._lock:
                self._terminal_input.write(answers)  # Ahead of held keys, since the program waits for them.
        return True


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
            self._streams.transfer(0.2)
            self._streams.output.keep_only_last(_KEPT_BYTES)
        if self._streams.held_open:
            self._streams.transfer(0)
        self._streams.close()

    def close(self) -> list[str]:
        """Stop reading, and return the ``lines``."""
        self._wanted = False
        self._streams.wake()
        self._thread.join()
        return self.lines()

    def lines(self) -> list[str]:
        """Return transcript lines with the last of what has been read so far."""
        command = self._command_line.removeprefix("$ ")
        return [
            f"[later {name} of {command}]\n" + clip(unified(bytes(data)), 10).removesuffix("\n")
            for name, data in self._streams.output.kept.items()
            if data
        ]
