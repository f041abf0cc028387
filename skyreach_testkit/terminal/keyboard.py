"""Gives a terminal its input at the pace at which the program reads, and knows how far the program has got.

A program in raw mode may take all that one read gives it for a paste, as Ink does. A person's keys come one
to a read, so here a key, and what follows a key, is held until the program has read what came before.
It is also held while the program is at work on that, or Ink would submit the text that it had before.

Ink also draws a prompt before it turns to raw mode. So the first answer to a program in line mode is held
until that program rests.
"""

from __future__ import annotations

import collections
import contextlib
import math
import re
import threading
from collections.abc import Sequence
from typing import NamedTuple

from ..system import clocks, pipes, procfs
from ..system.idleness import is_asleep, waits_for_input
from .emulator import Emulator
from .screen import Picture

_PATIENCE = 0.5  # Seconds without a read, after which Ctrl-C no longer waits for its turn.
_SHORTEST_PAUSE = 0.001
_LONGEST_PAUSE = 0.05
_LONGEST_REACTION = 1.0
_LONGEST_REACTION_IF_UNSEEN = 0.1  # Without /proc, every program seems to be at work.
_LONGEST_REACTION_IF_RESTLESS = 0.02  # For a program that was busy for all of that, as with a spinner.
_TIME_TO_RESPOND = 1.0  # What a program gets to read its input, and then again to answer it.


class _Stroke(NamedTuple):
    """One key, or a text that is typed at once."""

    data: bytes
    needs_own_read: bool


class _Reaction:
    """Tracks whether a program is still busy with the input that it last read.

    There is a time limit, which becomes much shorter once a program has been busy for all of it.
    """

    def __init__(self) -> None:
        self._began = -math.inf
        self._was_going_on = False
        self._is_restless = False

    def begin(self) -> None:
        self._began = clocks.monotonic()
        self._was_going_on = False

    def goes_on(self, is_at_work: bool) -> bool:
        if not is_at_work:
            self._is_restless = False
            return False
        if self._is_restless:
            longest = _LONGEST_REACTION_IF_RESTLESS
        else:
            longest = _LONGEST_REACTION if procfs.is_available() else _LONGEST_REACTION_IF_UNSEEN
        if clocks.monotonic() - self._began < longest:
            self._was_going_on = True
            return True
        if self._was_going_on:
            self._is_restless = True
        return False


class Keyboard:
    """Queues input for a terminal, and writes it as the program becomes ready.

    Whoever calls ``type``, ``deliver`` or ``close`` holds the lock. While ``is_holding``, ``deliver`` has to
    be called again after each ``pause``.
    """

    def __init__(
        self, outlet: pipes.Outlet, program_end: int, emulator: Emulator, lock: threading.RLock
    ) -> None:
        self.actions: list[str] = []  # A transcript's line for each click, paste and resize.
        self.screen_before_input: Picture | None = None  # The last that can't be the answer to any of it.
        self.emulator = emulator
        self._lock = lock
        self._outlet = outlet
        self._program_end = program_end
        self._held: collections.deque[_Stroke] = collections.deque()
        self._last_was_key = False
        self._last_was_in_line_mode = False
        self._may_turn_raw = False
        self._line_length = 0
        self._waiting_since = clocks.monotonic()
        self._reaction = _Reaction()
        self._sent_at = -math.inf
        self._taken_at = clocks.monotonic()  # As near as is known. The start is answered like an input.
        self._answer_starts_at = 0  # A position in the terminal's output.
        self._last_mode = pipes.Mode()

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def has_unread_input(self) -> bool:
        """Tell whether the terminal has input that the program could read, but hasn't yet."""
        with self._lock:
            return self._outlet.fd is not None and pipes.has_unread_input(self._program_end)

    def mode(self) -> pipes.Mode:
        """Return the terminal's settings as they are now, or as the program left them."""
        with self._lock:
            # The kit's end is asked, since on macOS the other hangs up when the program exits.
            return self._last_mode if self._outlet.fd is None else pipes.mode_of(self._outlet.fd)

    def is_input_on_its_way(self) -> bool:
        """Tell whether the program has yet to read what was sent. One that reads nothing gets a second."""
        with self._lock:
            if not self._outlet.is_backed_up and not self.has_unread_input():
                return self.is_holding
            if clocks.monotonic() - self._sent_at > _TIME_TO_RESPOND:
                return False
            self.expect_answer()
            return True

    def expect_answer(self, echo_length: int = 0) -> None:
        """Note that nothing drawn so far answers the last input, and nor does an echo of that length."""
        with self._lock:
            self._taken_at = clocks.monotonic()
            self._answer_starts_at = max(self._answer_starts_at, self.emulator.bytes_drawn) + echo_length
            self.screen_before_input = self.emulator.picture()

    def time_left_to_answer(self) -> float:
        return max(self._taken_at + _TIME_TO_RESPOND - clocks.monotonic(), 0)

    def is_answer_due(self) -> bool:
        """Tell whether the program has yet to answer the last input, and still has time to."""
        has_printed = self.emulator.bytes_drawn > self._answer_starts_at
        return self.time_left_to_answer() > 0 and (not has_printed or self._sleeps_before_answering())

    def is_screen_final(self, program: int) -> bool:
        """Tell whether the screen is sure to stay as it is until more is typed. False if unknown."""
        with self._lock:  # So that nothing is typed, and no output is read, between these looks.
            return (
                self._outlet.fd is not None
                and not (self.is_holding or self._outlet.is_backed_up or self.has_unread_input())
                and waits_for_input(program)
                # Only now, since until it rested the program could change the settings, or print.
                and not (self.mode().reads_time_out or self.emulator.is_in_frame)
                and not pipes.has_unread_input(self._outlet.fd)
            )

    def resize(self, size: tuple[int, int]) -> None:
        with self._lock:
            if self._outlet.fd is not None and size != self.emulator.size:
                self.emulator.resize(size)
                self.expect_answer()
                pipes.set_size(self._outlet.fd, *size)

    def type(self, text: bytes, keys: Sequence[bytes], *, follows_output: bool) -> None:
        """Queue the text and then the keys. If a line would be too long, raise and queue nothing."""
        if self._outlet.fd is None:
            return
        mode = self.mode()
        self._line_length = _line_length_after(mode, self._line_length, b"".join([text, *keys]))
        was_holding = self.is_holding
        self._sent_at = clocks.monotonic()
        if text:
            self._held.append(_Stroke(text, needs_own_read=self._last_was_key))
        self._held += [_Stroke(key, needs_own_read=True) for key in keys]
        if text or keys:
            self._last_was_key = bool(keys)
        if not was_holding:
            is_first_line = not mode.is_raw and not self._last_was_in_line_mode
            # Without /proc, every program seems to be at work.
            if is_first_line and follows_output and procfs.is_available():
                self._may_turn_raw = True
                self._reaction.begin()
            self._waiting_since = clocks.monotonic()
            self.deliver()

    def pause(self) -> float:
        """Return the seconds until the next ``deliver``. They grow while the program reads nothing.

        Nothing announces that a program has read, so the kit has to poll.
        """
        waited = clocks.monotonic() - self._waiting_since
        return min(max(waited / 4, _SHORTEST_PAUSE), _LONGEST_PAUSE)

    def deliver(self) -> None:
        if self._outlet.flush():
            self._waiting_since = self._sent_at = clocks.monotonic()
        while self._held and not self._must_wait(self._held[0]):
            self._write(self._held.popleft().data)
            self._reaction.begin()
        if self._held and clocks.monotonic() - self._waiting_since > _PATIENCE:
            self._deliver_what_needs_no_reader()
            self._waiting_since = clocks.monotonic()

    def close(self) -> None:
        self._last_mode = self.mode()
        self._held.clear()
        self._outlet.close()

    def _write(self, data: bytes) -> None:
        mode = self.mode()
        self._last_was_in_line_mode = not mode.is_raw
        self._may_turn_raw = False
        # A control character is echoed as two, such as ^C, or a line's end as \r\n.
        self.expect_answer(len(data) + len(re.findall(rb"[\0-\x1f]", data)) if mode.echoes else 0)
        self._outlet.write(data)
        self._waiting_since = self._sent_at = clocks.monotonic()

    def _must_wait(self, stroke: _Stroke) -> bool:
        if self._outlet.is_backed_up:
            return True
        mode = self.mode()
        is_paced = stroke.needs_own_read and mode.is_raw
        if not is_paced and not self._may_turn_raw:
            return False
        if is_paced and self.has_unread_input():
            self._reaction.begin()
            return True
        # In full raw mode Ctrl-C is no signal, but it too is meant for a program that is at work.
        interrupts = any(key in stroke.data for key in b"\x03" + mode.signal_keys)
        assert self._outlet.fd is not None
        # It may wake, or fall asleep, between two looks.
        sleeps = self._sleeps_before_answering
        return not interrupts and self._reaction.goes_on(sleeps() or _is_at_work(self._outlet.fd) or sleeps())

    def _sleeps_before_answering(self) -> bool:
        """Tell whether the program has changed nothing on the screen since the last input, and sleeps."""
        with self._lock, contextlib.suppress(OSError):
            before = self.screen_before_input
            return (
                self._outlet.fd is not None
                and before is not None
                and is_asleep(pipes.foreground_group(self._outlet.fd))
                and before.text(styled=True) == self.emulator.picture().text(styled=True)
            )
        return False

    def _deliver_what_needs_no_reader(self) -> None:
        """Send the first queued Ctrl-C, Ctrl-Q or the like now, even though the program reads nothing.

        The terminal itself acts on those keys, so they must not wait for the program.
        """
        mode = self.mode()
        for index, stroke in enumerate(self._held):
            is_signal = any(key in stroke.data for key in mode.signal_keys)
            if is_signal or any(key in stroke.data for key in mode.resume_key):
                earlier = [self._held.popleft().data for _ in range(index)]
                if is_signal and mode.signals_discard_input:
                    # The terminal would do this on seeing the key, but it can't see past a full buffer.
                    self._outlet.discard()
                    pipes.discard_input(self._program_end)
                else:
                    self._outlet.write(b"".join(earlier))
                self._write(self._held.popleft().data)
                return


def _line_length_after(mode: pipes.Mode, length: int, typed: bytes) -> int:
    """Return the unfinished line's length after ``typed``. Raise if the kernel would cut a line short."""
    if mode.is_raw:
        return 0
    ends = b"\n\x04\x15"  # Ctrl-D hands a line over too, and Ctrl-U discards it.
    if mode.returns_end_lines:
        ends += b"\r"
    if b"\x03" in mode.signal_keys:
        ends += b"\x03"
    lengths = [len(line) for line in re.split(b"[%b]" % ends, typed)]
    lengths[0] += length
    if max(lengths) > pipes.LONGEST_LINE:
        raise ValueError(
            f"can't type a line of {max(lengths):,} bytes: while a program reads whole lines, the terminal "
            f"drops all after {pipes.LONGEST_LINE:,}. "
            "Pass the text as input= or in a file, or drop tty=True. "
            "If the program has a line editor, wait for its prompt first"
        )
    return lengths[-1]


def _is_at_work(terminal: int) -> bool:
    """Whether a process in the terminal's session is busy, or its output isn't drawn yet. True if unknown."""
    try:
        return (
            not procfs.is_available()
            or procfs.is_at_work(pipes.foreground_group(terminal))
            or pipes.has_unread_input(terminal)
        )
    except OSError:
        return True
