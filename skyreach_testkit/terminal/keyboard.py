"""A terminal's keyboard: the pace at which input reaches the program, and the code of each key.

A program in raw mode may take all that one read gives it for a paste, as Ink does. A person's keys come one
to a read, so here a key, and what follows a key, is held until the program has read what came before.
It is also held while the program is at work on that, or Ink would submit the text that it had before.

Ink also draws a prompt before it turns to raw mode. So the first answer to a program in line mode is held
until that program rests.
"""

from __future__ import annotations

import collections
import math
import re
import threading
from collections.abc import Sequence
from typing import NamedTuple

from ..system import clocks, pipes
from ..system.procfs import can_see_work, is_at_work
from ..text.display import brief

_PATIENCE = 0.5  # Seconds without a read, after which Ctrl-C no longer waits for its turn.
_SHORTEST_PAUSE = 0.001
_LONGEST_PAUSE = 0.05
_LONGEST_REACTION = 1.0
_LONGEST_REACTION_IF_UNSEEN = 0.1  # Without /proc, every program seems to be at work.
_LONGEST_REACTION_IF_RESTLESS = 0.02  # For a program that was busy for all of that, as with a spinner.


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

    def goes_on(self, terminal: int) -> bool:
        if not _is_at_work(terminal):
            self._is_restless = False
            return False
        if self._is_restless:
            longest = _LONGEST_REACTION_IF_RESTLESS
        else:
            longest = _LONGEST_REACTION if can_see_work() else _LONGEST_REACTION_IF_UNSEEN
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

    def __init__(self, outlet: pipes.Outlet, program_end: int, lock: threading.RLock) -> None:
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

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def has_unread_input(self) -> bool:
        """Tell whether the terminal has input that the program could read, but hasn't yet."""
        with self._lock:
            return self._outlet.fd is not None and pipes.has_unread_input(self._program_end)

    def mode(self) -> pipes.Mode:
        """Return the terminal's settings as they are now."""
        with self._lock:
            return pipes.Mode() if self._outlet.fd is None else pipes.mode_of(self._program_end)

    def type(self, text: bytes, keys: Sequence[bytes], *, follows_output: bool) -> None:
        """Queue the text and then the keys. If a line would be too long, raise and queue nothing."""
        if self._outlet.fd is None:
            return
        mode = self.mode()
        self._line_length = _line_length_after(mode, self._line_length, b"".join([text, *keys]))
        was_holding = self.is_holding
        if text:
            self._held.append(_Stroke(text, needs_own_read=self._last_was_key))
            self._last_was_key = False
        for key in keys:
            self._held.append(_Stroke(key, needs_own_read=True))
            self._last_was_key = True
        if not was_holding:
            is_first_line = not mode.is_raw and not self._last_was_in_line_mode
            # Without /proc, every program seems to be at work.
            if is_first_line and follows_output and can_see_work():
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
            self._waiting_since = clocks.monotonic()
        while self._held and not self._must_wait(self._held[0]):
            self._last_was_in_line_mode = not self.mode().is_raw
            self._may_turn_raw = False
            self._outlet.write(self._held.popleft().data)
            self._waiting_since = clocks.monotonic()
            self._reaction.begin()
        if self._held and clocks.monotonic() - self._waiting_since > _PATIENCE:
            self._deliver_what_needs_no_reader()
            self._waiting_since = clocks.monotonic()

    def close(self) -> None:
        self._held.clear()
        self._outlet.close()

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
        return not interrupts and self._reaction.goes_on(self._outlet.fd)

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
                self._outlet.write(self._held.popleft().data)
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
    """Whether a process in the terminal's session is busy. True also if that can't be known."""
    try:
        return not can_see_work() or is_at_work(pipes.foreground_group(terminal))
    except OSError:
        return True


# The codes of the keys, as an xterm sends them.

_CHARACTERS = {"Enter": "\r", "Tab": "\t", "Escape": "\x1b", "Backspace": "\x7f", "Space": " "}
_CURSOR = {"Up": "A", "Down": "B", "Right": "C", "Left": "D", "Home": "H", "End": "F"}
_EDITING = {"Insert": "2~", "Delete": "3~", "PageUp": "5~", "PageDown": "6~"}
_FUNCTION = ("P", "Q", "R", "S", "15~", "17~", "18~", "19~", "20~", "21~", "23~", "24~")
_ENDINGS = _CURSOR | _EDITING | {f"F{number}": ending for number, ending in enumerate(_FUNCTION, 1)}
_NAMES = {name.lower(): name for name in (*_CHARACTERS, *_ENDINGS)}
_WITH_CTRL = {chr(code).lower(): chr(code - 64) for code in range(64, 96)} | {" ": "\0", "\x7f": "\b"}
_MODIFIERS = {"shift": 1, "alt": 2, "ctrl": 4}  # What each adds to the number in a key's code.


def key_code(key: str, application_keys: bool) -> str:
    """Return what an xterm sends for a key. With ``application_keys``, the cursor keys send other codes."""
    if not isinstance(key, str):
        raise TypeError(f"press takes each key's name as one argument, such as 'Enter', not {brief(key)}")
    if len(key) == 1 and key.isprintable():
        return key
    *held, last = re.split("(?<=ctrl)-|(?<=alt)-|(?<=shift)-", key.lower())
    name = _NAMES.get(last, "")
    if len(_MODIFIERS.keys() & held) < len(held):
        code = ""
    elif name in _ENDINGS:
        code = _sequence(name, held, application_keys)
    elif name:
        code = _character(_CHARACTERS[name], held)
    elif held and len(last) == 1:
        code = _character(last, held)
    else:
        code = ""
    if not code:
        raise ValueError(
            f"a terminal has no key {brief(key)}. A key is one character, or one of "
            f"{', '.join(_NAMES.values())}. Ctrl-, Alt- or Shift- can go before most, as in Ctrl-C. "
            "To type text, use send()"
        )
    return code


def _sequence(name: str, held: list[str], application_keys: bool) -> str:
    ending = _ENDINGS[name]
    if held:
        number = ending[:-1]
        final = ending[-1]
        return f"\x1b[{number or 1};{1 + sum(_MODIFIERS[modifier] for modifier in held)}{final}"
    if ending in ("P", "Q", "R", "S") or (application_keys and name in _CURSOR):
        return f"\x1bO{ending}"
    return f"\x1b[{ending}"


def _character(character: str, held: list[str]) -> str:
    """Return the code of a character typed with these modifiers, or "" if the combination has none."""
    if "shift" in held and "ctrl" in held:
        code = ""
    elif "shift" in held and character == "\t":
        code = "\x1b[Z"
    elif "shift" in held:
        code = character.upper() if character.islower() else ""
    elif "ctrl" in held:
        code = _WITH_CTRL.get(character, "")
    else:
        code = character
    return f"\x1b{code}" if code and "alt" in held else code
