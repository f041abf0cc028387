"""The kit's ends of a program's stdin, stdout and stderr."""

import contextlib
import os
import select
import threading
from dataclasses import dataclass

from ..terminal.pty import open_terminal
from ..text.display import clip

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


class Streams:
    """Moves bytes both ways without ever blocking on one stream. Only one thread may ``transfer``.

    Pipes, not files: a program that writes to /dev/stdout would truncate a file.
    """

    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self.sent: list[bytes] = []
        self.stdout, self.stderr = bytearray(), bytearray()
        self._lock = threading.Lock()
        self._unsent = memoryview(b"")
        self._close_when_sent = False
        self._input: int | None = None
        if wiring.tty:
            ours, theirs = open_terminal()
            self._input, self._outputs = os.dup(ours), {ours: self.stdout}
            self.child_ends = (theirs, theirs, theirs)
        else:
            if wiring.interactive or wiring.input is not None:
                child_input, self._input = os.pipe()
            else:
                child_input = os.open(os.devnull, os.O_RDWR)
            output, child_output = os.pipe()
            self._outputs, child_errors = {output: self.stdout}, child_output
            if not wiring.merge_stderr:
                errors, child_errors = os.pipe()
                self._outputs[errors] = self.stderr
            self.child_ends = (child_input, child_output, child_errors)
        self._wakeups, self._waker = os.pipe()
        self._closed = False
        for fd in (*self._outputs, self._waker, *([] if self._input is None else [self._input])):
            os.set_blocking(fd, False)
        if wiring.input is not None:
            self.send(wiring.input, then_close=True)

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
            self.sent.append(data)
            self._unsent = memoryview(bytes(self._unsent) + data if self._unsent else data)
            self._close_when_sent = then_close
            self._write()
        if self._unsent:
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
        if self._unsent and (pending := self._input) is not None:
            poll.register(pending, select.POLLOUT)
        wait = _LONGEST_WAIT if timeout is None else min(max(timeout, 0), _LONGEST_WAIT)
        for fd, _ in poll.poll(wait * 1000):
            if fd == self._wakeups:
                os.read(fd, 256)
            elif fd in self._outputs:
                self._read(fd)
            else:
                with self._lock:
                    self._write()

    def after_exit(self) -> None:
        """Take what the program left in the pipes, without waiting for others that hold them."""
        for fd in set(self.child_ends):
            os.close(fd)
        with self._lock:
            self._close_input()
        for fd, buffer in list(self._outputs.items()):
            enough = len(buffer) + _LARGEST_PIPE
            while self._read(fd) and len(buffer) < enough:
                pass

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
        else:
            del self._outputs[fd]
            os.close(fd)
        return bool(data)

    def _write(self) -> None:
        # The kit holds the reading end too until the program exits, so this can't raise SIGPIPE.
        if self._unsent and self._input is not None:
            with contextlib.suppress(BlockingIOError):
                self._unsent = self._unsent[os.write(self._input, self._unsent[:_CHUNK]) :]
        if self._close_when_sent and not self._unsent:
            self._close_input()

    def _close_input(self) -> None:
        if self._input is not None:
            os.close(self._input)
        self._input, self._unsent = None, memoryview(b"")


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
