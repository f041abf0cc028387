"""How a test wants a program's streams connected, and the descriptors that connect them so."""

import os
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, Protocol, TypeAlias

from ..system.features import require
from ..system.pipes import empty_input, input_pipe, never_block, output_pipe
from ..system.terminals import open_terminal
from ..text.display import brief

__unittest = __tracebackhide__ = True

MAX_OUTPUT = 64 * 1024 * 1024
Tty: TypeAlias = bool | Collection[str]

_STREAMS = ("stdin", "stdout", "stderr")


class Listener(Protocol):
    """Hears of one command as it runs, in whichever thread does the work. It must not raise."""

    def started(self) -> None: ...
    def printed(self, stream: str, data: bytes) -> None: ...
    def ended(self, last_line: str) -> None: ...


class Wiring:
    """The keywords of ``run`` and ``spawn`` that concern streams, checked."""

    def __init__(
        self,
        input: bytes | None = None,
        *,
        interactive: bool = False,
        tty: Tty = False,
        size: tuple[int, int] = (80, 24),
        merge_stderr: bool = False,
        max_output: int = MAX_OUTPUT,
    ) -> None:
        if not isinstance(max_output, int) or max_output < 0:
            raise ValueError(f"max_output must be a number of bytes, not {max_output!r}")
        is_pair = isinstance(size, (tuple, list)) and len(size) == 2
        if not is_pair or not all(type(count) is int and 1 <= count <= 1000 for count in size):
            raise ValueError(f"size must be (columns, rows), each from 1 to 1,000, not {brief(size)}")
        on_terminal = _streams_on_terminal(tty, input, merge_stderr)
        if on_terminal is not None:
            require("terminals")
        self.input = input
        self.interactive = interactive  # The test sends input while the program runs.
        self.tty = on_terminal is not None  # There is a terminal, even if only as /dev/tty.
        self.on_terminal = on_terminal or frozenset()
        self.size = size
        self.stderr_is_merged = bool(merge_stderr) or {"stdout", "stderr"} <= self.on_terminal
        self.max_output = max_output
        self.listener: Listener | None = None

    @property
    def terminal_output(self) -> str:
        """The name under which the terminal's output is kept: a field of the result, if one is free."""
        return next((name for name in ("stdout", "stderr") if name in self.on_terminal), "terminal")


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


class ProgramEnds(NamedTuple):
    """The descriptors that the program gets. Several may be the same."""

    stdin: int
    stdout: int
    stderr: int
    terminal: int | None


class Ends(NamedTuple):
    """All descriptors of one command. The kit's own don't block."""

    program: ProgramEnds
    outputs: dict[int, str]  # With the name under which what is read there is kept.
    stdin: int | None  # If that is a pipe.
    keyboard: int | None
    wakeups: int
    waker: int


def open_ends(wiring: Wiring) -> Ends:
    opened: list[int] = []
    try:
        return _open(wiring, opened)
    except BaseException:  # At the limit of open files, any step may fail.
        for fd in opened:
            os.close(fd)
        raise


def _open(wiring: Wiring, so_far: list[int]) -> Ends:
    """Open the pipes and the terminal, adding each descriptor to ``so_far`` at once."""

    def opened(*fds: int) -> tuple[int, ...]:
        so_far.extend(fds)
        return fds

    outputs: dict[int, str] = {}
    theirs: dict[str, int] = {}
    terminal = None
    keyboard = None
    stdin = None
    if wiring.tty:
        ours, terminal = opened(*open_terminal(*wiring.size))
        outputs[ours] = wiring.terminal_output
        [keyboard] = opened(os.dup(ours))
        theirs = dict.fromkeys(wiring.on_terminal, terminal)
    for name in ("stdout", "stderr"):
        if name == "stderr" and wiring.stderr_is_merged:
            theirs[name] = theirs["stdout"]
        elif name not in theirs:
            ours, theirs[name] = opened(*output_pipe())
            outputs[ours] = name
    if "stdin" not in theirs:
        if wiring.input is not None or wiring.interactive:
            theirs["stdin"], stdin = opened(*input_pipe())
        else:
            [theirs["stdin"]] = opened(empty_input())
    wakeups, waker = opened(*output_pipe())
    for fd in (*outputs, stdin, wakeups, waker):
        if fd is not None:
            never_block(fd)
    return Ends(ProgramEnds(**theirs, terminal=terminal), outputs, stdin, keyboard, wakeups, waker)
