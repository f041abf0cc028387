"""The kit's ends of a program's stdin, stdout and stderr."""

from __future__ import annotations

import collections
import contextlib
import errno
import math
import os
import select
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..system import clocks
from ..terminal.pty import line_length_after, open_terminal
from ..text.display import brief, clip

if TYPE_CHECKING:
    from ..terminal.emulator import Emulator

MAX_OUTPUT = 64 * 1024 * 1024

_CHUNK = 1 << 16
_LARGEST_PIPE = 1 << 20
_KEPT_BYTES = 2000
# A Ctrl-C that lands just before poll(), or on another thread, is raised only once poll() returns.
_LONGEST_WAIT = 0.2


@dataclass(frozen=True)
class Wiring:
    """How a test wants a program's streams connected."""

    input: bytes | None = None
    interactive: bool = False  # The test sends input while the program runs.
    tty: bool = False
    size: tuple[int, int] = (80, 24)  # Columns, then rows.
    merge_stderr: bool = False
    max_output: int = MAX_OUTPUT

    def __post_init__(self) -> None:
        if not isinstance(self.max_output, int) or self.max_output < 0:
            raise ValueError(f"max_output must be a number of bytes, not {self.max_output!r}")
        is_pair = isinstance(self.size, (tuple, list)) and len(self.size) == 2
        if not is_pair or not all(type(count) is int and 1 <= count <= 1000 for count in self.size):
            raise ValueError(f"size must be (columns, rows), each from 1 to 1,000, not {brief(self.size)}")


class _Input:
    """A pipe or terminal that the program reads, and what it has had no room for yet."""

    def __init__(self, fd: int | None = None) -> None:
        self.fd = fd
        self.unsent: collections.deque[memoryview] = collections.deque()
        self.close_when_sent = False

    def write(self, data: bytes = b"") -> None:
        if data and self.fd is not None:
            self.unsent.append(memoryview(data))
        try:
            while self.unsent and self.fd is not None:
                # The kit holds the reading end too until the program exits, so this can't raise SIGPIPE.
                self.unsent[0] = self.unsent[0][os.write(self.fd, self.unsent[0][:_CHUNK]) :]
                if not self.unsent[0]:
                    self.unsent.popleft()
        except BlockingIOError:
            return
        except OSError as error:
            if error.errno != errno.EIO:  # On macOS, a terminal whose program has exited.
                raise
            self.unsent.clear()
        if self.close_when_sent:
            self.close()

    def close(self) -> None:
        if self.fd is not None:
            os.close(self.fd)
        self.fd = None
        self.unsent.clear()


class Streams:
    """Moves bytes both ways without ever blocking on one stream. Only one thread may ``transfer``.

    Pipes, not files: a program that writes to /dev/stdout would truncate a file.
    """

    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self.sent: list[bytes] = []
        self.stdout, self.stderr = bytearray(), bytearray()
        self._lock = threading.Lock()
        self._closed = False
        self.draw_until = math.inf  # Output that is read later than this is kept, but not drawn.
        self._line_length = 0
        self._stdin = self._keyboard = _Input()  # ``send`` writes to the keyboard, which is usually stdin.
        self.terminal: Emulator | None = None
        if wiring.tty:
            from ..terminal import emulator  # Only now, so that other commands don't pay for it.

            self.terminal = emulator.Emulator(wiring.size)
        opened: list[int] = []
        try:
            self._open(opened)
        except BaseException:  # At the limit of open files, any step may fail.
            for fd in opened:
                os.close(fd)
            raise
        if wiring.input is not None:
            self._stdin.close_when_sent = True
            self._stdin.write(wiring.input)

    def _open(self, so_far: list[int]) -> None:
        def opened(*fds: int) -> tuple[int, ...]:
            so_far.extend(fds)
            return fds

        wiring = self.wiring
        output, child_output = opened(*(open_terminal(*wiring.size) if wiring.tty else os.pipe()))
        self._outputs, child_errors = {output: self.stdout}, child_output
        if not wiring.tty and not wiring.merge_stderr:
            errors, child_errors = opened(*os.pipe())
            self._outputs[errors] = self.stderr
        if wiring.input is not None or (wiring.interactive and not wiring.tty):
            child_input, self._stdin.fd = opened(*os.pipe())
        else:
            child_input = child_output if wiring.tty else opened(os.open(os.devnull, os.O_RDWR))[0]
        if wiring.tty:
            self._keyboard = _Input(*opened(os.dup(output)))
        self.child_ends = (child_input, child_output, child_errors)
        self._wakeups, self._waker = opened(*os.pipe())
        for fd in (*self._outputs, self._waker, self._stdin.fd):
            if fd is not None:
                os.set_blocking(fd, False)

    @property
    def held_open(self) -> bool:
        return bool(self._outputs)

    @property
    def is_flooded(self) -> bool:
        return len(self.stdout) + len(self.stderr) > self.wiring.max_output

    def output(self) -> tuple[bytes, bytes]:
        """Both streams so far, cut to the limit."""
        stdout, stderr, most = bytes(self.stdout), bytes(self.stderr), self.wiring.max_output
        if len(stdout) + len(stderr) > most:
            stderr = stderr[: max(most - len(stdout), most // 2)]
            stdout = stdout[: most - len(stderr)]
        return stdout, stderr

    def send(self, data: bytes, *, then_close: bool = False) -> None:
        """Write what fits now; ``transfer`` writes the rest."""
        with self._lock:
            if self.wiring.tty and self._keyboard.fd is not None:
                self._line_length = line_length_after(self._keyboard.fd, self._line_length, data)
            self.sent.append(data)
            self._keyboard.close_when_sent = then_close
            self._keyboard.write(data)
        if self._keyboard.unsent:
            self.wake()

    def wake(self) -> None:
        """Make a ``transfer`` in another thread return."""
        with self._lock, contextlib.suppress(BlockingIOError):
            if not self._closed:
                os.write(self._waker, b".")

    def transfer(self, timeout: float | None) -> None:
        """Wait a while for something to move, and move it."""
        poll = select.poll()
        for fd in (*self._outputs, self._wakeups):
            poll.register(fd, select.POLLIN)
        waiting = {to.fd: to for to in (self._stdin, self._keyboard) if to.unsent}
        for pending in waiting:
            if pending is not None:
                poll.register(pending, select.POLLOUT)
        wait = _LONGEST_WAIT if timeout is None else min(max(timeout, 0), _LONGEST_WAIT)
        for fd, _ in poll.poll(wait * 1000):
            if fd == self._wakeups:
                os.read(fd, 256)
            elif fd in self._outputs:
                self._read(fd)
            else:
                with self._lock:
                    waiting[fd].write()

    def after_exit(self) -> None:
        """Take what the program left in the pipes, without waiting for others that hold them."""
        for fd in set(self.child_ends):
            os.close(fd)
        with self._lock:
            self._stdin.close()
            self._keyboard.close()
        for fd, buffer in list(self._outputs.items()):
            enough = len(buffer) + _LARGEST_PIPE
            while self._read(fd) and len(buffer) < enough:
                pass
        self.draw_until = -math.inf  # The screen stays as the program left it, whatever its daemons print.

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for fd in (*self._outputs, self._wakeups, self._waker):
                os.close(fd)
            self._outputs = {}

    def _read(self, fd: int) -> bool:
        try:
            data = os.read(fd, _CHUNK)
        except BlockingIOError:
            return False
        except OSError:  # A terminal reports its end as EIO.
            data = b""
        if data:
            self._outputs[fd] += data
            if self.terminal and clocks.monotonic() < self.draw_until:
                answers = self.terminal.feed(data)
                with self._lock:
                    self._keyboard.write(answers)
        else:
            del self._outputs[fd]
            os.close(fd)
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
            del self._streams.stdout[:-_KEPT_BYTES], self._streams.stderr[:-_KEPT_BYTES]
        if self._streams.held_open:
            self._streams.transfer(0)
        self._streams.close()

    def close(self) -> list[str]:
        """Stop reading, and return transcript lines with the last of what was read."""
        self._wanted = False
        self._streams.wake()
        self._thread.join()
        return [
            f"[later {name} of {self._command_line[2:]}]\n" + clip(bytes(data), 10).removesuffix("\n")
            for name, data in (("stdout", self._streams.stdout), ("stderr", self._streams.stderr))
            if data
        ]
