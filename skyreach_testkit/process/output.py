"""What a program has printed so far."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ..system import clocks
from .wiring import Wiring

if TYPE_CHECKING:
    from ..terminal.emulator import Emulator


class Output:
    """The bytes of each stream, and the screen if there is one. Only one thread adds to it."""

    def __init__(self, wiring: Wiring) -> None:
        # The last is used only if neither of the others is on the terminal.
        self.kept = {"stdout": bytearray(), "stderr": bytearray(), "terminal": bytearray()}
        self.last_printed_at: float | None = None
        self.terminal: Emulator | None = None
        self._wiring = wiring
        self._draw_until = math.inf
        if wiring.tty:
            from ..terminal import emulator  # Only now, so that other commands don't pay for it.

            self.terminal = emulator.Emulator(wiring.size)

    @property
    def is_flooded(self) -> bool:
        return sum(map(len, self.kept.values())) > self._wiring.max_output

    def add(self, name: str, data: bytes) -> bytes:
        """Return the terminal's answers to the queries in it."""
        self.kept[name] += data
        answers = b""
        if self.terminal and name == self._wiring.terminal_output and clocks.monotonic() < self._draw_until:
            answers = self.terminal.feed(data)
        self.last_printed_at = clocks.monotonic()
        return answers

    def stop_drawing(self, after: float = 0) -> None:
        """What comes later than that many seconds from now is still kept."""
        self._draw_until = min(self._draw_until, clocks.monotonic() + after)

    def within_limit(self) -> dict[str, bytes]:
        """Each stream so far. They share the limit evenly, so that a flood on one can't push out another."""
        shortest_first = sorted(self.kept, key=lambda name: len(self.kept[name]))
        room = self._wiring.max_output
        cut: dict[str, bytes] = {}
        for name in shortest_first:
            share = room // (len(self.kept) - len(cut))
            cut[name] = bytes(self.kept[name])[:share]
            room -= len(cut[name])
        return cut

    def keep_only_last(self, count: int) -> None:
        for data in self.kept.values():
            del data[: max(len(data) - count, 0)]
