"""A program's stdin, stdout, stderr and terminal: how they are connected, and what goes through them."""

from __future__ import annotations

import contextlib
import math
import os
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias

from ..system import clocks, pipes
from ..system.features import require
from ..text.display import brief, clip, hidden_near_the_ends

if TYPE_CHECKING:
    from ..terminal.emulator import Emulator
    from ..terminal.keyboard import Keyboard


MAX_OUTPUT = 64 * 1024 * 1024
Tty: TypeAlias = bool | Collection[str]

_STREAMS = ("stdin", "stdout", "stderr")


# What the test asked for


class Listener(Protocol):
    """Hears of one command as it runs, in whichever thread does the work. It must not raise."""

    def started(self) -> None: ...
    def printed(self, stream: str, data: bytes) -> None: ...
    def ended(self, last_line: str) -> None: ...


class _DefaultSize(tuple[int, int]):
    """A type of its own, so that no ``size=`` that a test writes is the same object as the default."""


USUAL_SIZE = _DefaultSize((80, 24))


class Wiring:
    """The keywords of ``run`` and ``spawn`` that concern streams, checked."""

    def __init__(
        self,
        input: bytes | None = None,
        *,
        interactive: bool = False,
        tty: Tty = False,
        size: tuple[int, int] = USUAL_SIZE,
        merge_stderr: bool = False,
        max_output: int = MAX_OUTPUT,
    ) -> None:
        if not isinstance(max_output, int) or max_output < 0:
            raise ValueError(f"max_output must be a number of bytes, not {max_output!r}")
        self.size = checked_size(size)
        on_terminal = _streams_on_terminal(tty, input, merge_stderr)
        if on_terminal is not None:
            require("terminals")
        self.input = input
        self.interactive = interactive  # The test sends input while the program runs.
        self.tty = on_terminal is not None  # There is a terminal, even if only as /dev/tty.
        self.on_terminal = on_terminal or frozenset()
        self.stderr_is_merged = bool(merge_stderr) or {"stdout", "stderr"} <= self.on_terminal
        self.max_output = max_output
        self.listener: Listener | None = None

    @property
    def terminal_output(self) -> str:
        """The name under which the terminal's output is kept: a field of the result, if one is free."""
        return next((name for name in ("stdout", "stderr") if name in self.on_terminal), "terminal")


def checked_size(size: tuple[int, int]) -> tuple[int, int]:
    is_pair = isinstance(size, (tuple, list)) and len(size) == 2
    if not is_pair or not all(type(count) is int and 1 <= count <= 1000 for count in size):
        raise ValueError(f"size must be (columns, rows), each from 1 to 1,000, not {brief(size)}")
    return size


def _streams_on_terminal(tty: Tty, input: bytes | None, merge_stderr: bool) -> frozenset[str] | None:
    """Check ``tty=``, and return the names of the streams on the terminal. None means no terminal."""
    if not isinstance(tty, Iterable):
        if not tty:
            return None
        return frozenset(_STREAMS if input is None else ("stdout", "stderr"))
    names = [tty] if isinstance(tty, (str, bytes, Mapping)) else list(tty)
    for name in names:
        if name not in _STREAMS:
            raise ValueError(
                f"tty takes True, False, or a collection of 'stdin', 'stdout' and 'stderr', not {brief(name)}"
            )
    if "stdin" in names and input is not None:
        raise ValueError(
            "input= makes stdin a pipe, so it can't be on the terminal too: "
            "take 'stdin' out of tty, or drop input= and type with spawn and send"
        )
    if merge_stderr and ("stdout" in names) != ("stderr" in names):
        raise ValueError(
            "merge_stderr=True sends both streams to one place, but tty puts only one on the terminal: "
            "drop merge_stderr, or name both or neither"
        )
    return frozenset(map(str, names))


# What the program has printed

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
    def size(self) -> int:
        return sum(map(len, self.kept.values()))

    @property
    def is_flooded(self) -> bool:
        return self.size > self._wiring.max_output

    def add(self, name: str, data: bytes) -> bytes:
        """Keep what the program printed. Return the terminal's answers to any queries in it."""
        if self.terminal and name == self._wiring.terminal_output:
            data = data.replace(pipes.END_OF_INPUT_ECHO, b"")  # So that one snapshot serves all systems.
        self.kept[name] += data
        answers = b""
        if self.terminal and name == self._wiring.terminal_output and clocks.monotonic() < self._draw_until:
            answers = self.terminal.feed(data)
        self.last_printed_at = clocks.monotonic()
        return answers

    def stop_drawing(self, after: float = 0) -> None:
        """Stop updating the screen that many seconds from now. Later bytes are still kept."""
        self._draw_until = min(self._draw_until, clocks.monotonic() + after)
        if self.terminal is not None:
            self.terminal.end_frame()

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
            if before := clip(streams[name][:mark], _LINES_BEFORE_MARK, is_excerpt=True).removesuffix("\n"):
                after = hidden_near_the_ends(streams[name][mark:], is_excerpt=True)
                streams[name] = f"{before}\n[this test began here]\n".encode() + after
        return streams

    def keep_only_last(self, count: int) -> None:
        for data in self.kept.values():
            del data[: max(len(data) - count, 0)]


# Moving the bytes

_CHUNK = 1 << 16
_LARGEST_PIPE = 1 << 20
_KEPT_BYTES = 2000
_TRICKLE = 4096  # No pipe holds fewer bytes.
_GATHERING = 0.005


class Streams:
    """Moves bytes both ways without ever blocking on one stream. Only one thread may ``transfer``.

    Pipes, not files: a program that writes to /dev/stdout would truncate a file.
    """

    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self.sent: list[bytes] = []
        self.output = Output(wiring)
        self.caught_up_at = -math.inf  # All that was printed before this time has been read.
        self._lock = threading.RLock()
        # What the program gets for each stream, and as its "terminal" if it has one. Several may be the same.
        self.program_ends: dict[str, int] = {}
        self._outputs: dict[int, str] = {}  # With the name under which what is read there is kept.
        self.keyboard: Keyboard | None = None
        # To wake for each line costs more than to print it. So if nobody looks before the end, lines may
        # gather in the pipe. That stops for good once they come fast enough to fill it.
        self._may_gather = not (wiring.tty or wiring.interactive or wiring.input or wiring.listener)
        opened: list[int] = []
        try:
            self._connect(opened)
        except BaseException:  # At the limit of open files, any step may fail.
            for fd in opened:
                os.close(fd)
            raise
        if wiring.input is not None:
            self._stdin.write(wiring.input)
            self._stdin.close_when_sent()

    def _connect(self, so_far: list[int]) -> None:
        """Open the pipes and the terminal, adding each descriptor to ``so_far`` at once."""

        def opened(*fds: int) -> tuple[int, ...]:
            so_far.extend(fds)
            return fds

        wiring = self.wiring
        theirs = self.program_ends
        terminal = keyboard = stdin = None
        if wiring.tty:
            ours, terminal = opened(*pipes.open_terminal(*wiring.size))
            self._outputs[ours] = wiring.terminal_output
            [keyboard] = opened(os.dup(ours))
            theirs.update(dict.fromkeys(["terminal", *wiring.on_terminal], terminal))
        for name in ("stdout", "stderr"):
            if name == "stderr" and wiring.stderr_is_merged:
                theirs[name] = theirs["stdout"]
            elif name not in theirs:
                ours, theirs[name] = opened(*pipes.output_pipe())
                self._outputs[ours] = name
        if "stdin" not in theirs and (wiring.input is not None or wiring.interactive):
            theirs["stdin"], stdin = opened(*pipes.input_pipe())
        elif "stdin" not in theirs:
            [theirs["stdin"]] = opened(pipes.empty_input())
        self._wakeups, waker = opened(*pipes.output_pipe())
        for fd in (*self._outputs, stdin, self._wakeups, waker):
            if fd is not None:
                pipes.never_block(fd)
        self._waker: int | None = waker
        self._stdin = pipes.Outlet(stdin)
        self._terminal_input = pipes.Outlet(keyboard)
        if terminal is not None and self.output.terminal is not None:
            from ..terminal.keyboard import Keyboard  # Only now, so that other commands don't pay for it.

            self.keyboard = Keyboard(self._terminal_input, terminal, self.output.terminal, self._lock)

    @property
    def held_open(self) -> bool:
        return bool(self._outputs)

    def send(self, text: bytes, keys: Sequence[bytes] = ()) -> None:
        """Send input to the terminal, or else to stdin. ``transfer`` delivers what can't go at once."""
        data = b"".join([text, *keys])
        with self._lock:
            if self.keyboard is None:
                self._stdin.write(data)
            else:
                self.keyboard.type(text, keys, follows_output=self.output.last_printed_at is not None)
            self.sent.append(data)
        if self._backed_up() or (self.keyboard is not None and self.keyboard.is_holding):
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
        if self.keyboard is not None and self.keyboard.is_holding:
            wait = min(wait, self.keyboard.pause())
        began = clocks.monotonic()
        had_output = False
        ready = pipes.wait_for_ready([*self._outputs, self._wakeups], self._backed_up(), wait)
        for fd in ready:
            if fd == self._wakeups:
                with contextlib.suppress(BlockingIOError):
                    pipes.read(fd, 256)
            else:
                with self._lock:  # The keyboard takes output that has been read for drawn.
                    had_output |= self._read(fd)
        if not had_output:
            self.caught_up_at = began
        with self._lock:
            self._stdin.flush()
            if self.keyboard is not None:
                self.keyboard.deliver()
        if had_output and self._may_gather and self._wakeups not in ready:
            pipes.wait_for_ready([self._wakeups], (), min(timeout, _GATHERING))

    def after_exit(self) -> None:
        """Take what the program left in the pipes, without waiting for others that hold them."""
        self._may_gather = False
        with self._lock:
            self._stdin.close()
            if self.keyboard is not None:
                self.keyboard.close()
        for fd in set(self.program_ends.values()):
            os.close(fd)
        for fd, name in list(self._outputs.items()):
            kept = self.output.kept[name]
            enough = len(kept) + _LARGEST_PIPE
            while self._read(fd) and len(kept) < enough:
                pass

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
            data = pipes.read(fd, _CHUNK)
        except BlockingIOError:
            return False
        except OSError:  # A terminal reports its end as EIO.
            data = b""
        if not data:
            del self._outputs[fd]
            os.close(fd)
            return False
        name = self._outputs[fd]
        self._may_gather &= len(data) < _TRICKLE
        if self.wiring.listener is not None:
            self.wiring.listener.printed(name, data)
        if answers := self.output.add(name, data):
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
            f"[later {name} of {command}]\n"
            + clip(pipes.unified(bytes(data)), 10, is_excerpt=True).removesuffix("\n")
            for name, data in self._streams.output.kept.items()
            if data
        ]
