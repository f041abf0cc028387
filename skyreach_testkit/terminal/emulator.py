"""Reads a program's output as an xterm does. Where terminals differ, it mostly follows tmux."""

import codecs
import collections
import math
import re
import threading
from dataclasses import dataclass
from typing import NamedTuple

from ..system import clocks, pipes
from .codes import BRACKETED_PASTE, MOUSE_ENCODINGS, MOUSE_MODES
from .plain_text import View
from .screen import Picture, Screen, Scrollback
from .styles import Pen, changed_pen, colour_answers, unmarked

_TOKEN = re.compile(
    r"(?P<text>[^\x00-\x1f\x7f-\x9f]+)"
    r"|(?P<style>\x1b\[[0-9;:]*m)"
    r"|(?P<unfinished>\x1b(?:\[[ -?]*|[\]PX^_][^\x07\x18\x1a\x1b]*|[ -/]*)\Z)"
    r"|(?P<command>\x1b\][0-9]{1,4};[^\x07\x18\x1a\x1b]*)"  # A title or a query, up to what ends it
    r"|\x1b[\]PX^_][^\x07\x18\x1a\x1b]*"  # Any other string
    r"|(?P<sequence>\x1b\[[ -?]*[@-~]?)"
    r"|(?P<control>\r\n|\x1b[ -/]*[0-~]?|[\x00-\x1f])"
)
_SEQUENCE = re.compile(r"\x1b\[(?P<prefix>[?>]?)(?P<numbers>[0-9;]*)(?P<final>[!$]?[@-~])")
_LONGEST_SEQUENCE = 256
_LONGEST_COMMAND = 4096
_LONGEST_FRAME = 1.0  # Seconds for which a synchronized frame hides what is drawn.
_LINE_DRAWING = str.maketrans("_`abcdefghijklmnopqrstuvwxyz{|}~", " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·")

# Modes, by the numbers with which a program switches them. codes.py has more.
_WRAPPING = "?7"
_INSERTING = "4"
_CURSOR_SHOWN = "?25"


@dataclass(frozen=True)
class TerminalState:
    """What a program has set on its terminal. ``Process.terminal`` and ``CommandResult.terminal`` give one.

    :param cursor: The cursor's ``(column, row)``, counted from 0.
    :param title: The window's title, or ``""``.
    :param modes: What differs from a new terminal, so it is empty if the program has restored that:
        ``"raw"``, ``"no echo"``, ``"hidden cursor"``, ``"alternate screen"``, ``"mouse"``,
        ``"bracketed paste"``, and ``"styled"`` if further text would have a colour or an attribute.
    """

    cursor: tuple[int, int]
    title: str
    modes: frozenset[str]


class _Charsets(NamedTuple):
    """Which of the terminal's two character sets is in use, and which of them draw lines."""

    first_draws_lines: bool = False
    second_draws_lines: bool = False
    uses_second: bool = False


class _Cursor(NamedTuple):
    """The position, pen and character sets, which a program can save and restore together."""

    x: int = 0
    y: int = 0
    pen: Pen = Pen()
    charsets: _Charsets = _Charsets()


class Emulator:
    """Draws a program's output on a screen. One thread feeds it, and any thread may read it."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._screen = Screen(*size, Scrollback())
        self.bytes_drawn = 0
        self._reset_settings(set())
        self._lock = threading.RLock()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""
        self._last_character = ""
        self._earlier_screen = ""
        self._cursor_on_main: _Cursor | None = None
        self._title = ""
        self._saved_titles: collections.deque[str] = collections.deque(maxlen=10)
        self._before_frame = Picture([])
        self._frame_ends_at = -math.inf

    def _reset_settings(self, kept_modes: set[str]) -> None:
        """Give their defaults to the settings that any reset restores, also a soft one."""
        self._modes = {_WRAPPING, _CURSOR_SHOWN, *kept_modes}  # Those that are on.
        self._charsets = _Charsets()
        self._saved_cursor = _Cursor()

    @property
    def size(self) -> tuple[int, int]:
        with self._lock:
            return self._screen.columns, self._screen.height

    def resize(self, size: tuple[int, int]) -> None:
        with self._lock:
            self._screen.resize(*size)
            self.end_frame()

    def modes(self) -> frozenset[str]:
        """Return the numbers of the modes that are on, such as ``?2004``."""
        with self._lock:
            return frozenset(self._modes)

    def state(self, settings: pipes.Mode) -> TerminalState:
        """Return what the program has set, by its output and in the system's ``settings``."""
        with self._lock:
            screen = self._screen
            differs = {
                "raw": not settings.is_cooked,
                "no echo": not settings.echoes,
                "hidden cursor": _CURSOR_SHOWN not in self._modes,
                "alternate screen": screen.is_alternate,
                "mouse": bool(self._modes & MOUSE_MODES),
                "bracketed paste": BRACKETED_PASTE in self._modes,
                "styled": bool(screen.pen.style),
            }
            cursor = (min(screen.x, screen.columns - 1), screen.y)
            return TerminalState(cursor, self._title, frozenset(name for name in differs if differs[name]))

    @property
    def is_in_frame(self) -> bool:
        """Whether the program has begun a synchronized frame, of which nothing is to show until it ends."""
        return clocks.monotonic() < self._frame_ends_at

    def end_frame(self) -> None:
        self._frame_ends_at = -math.inf

    def picture(self) -> Picture:
        """Return what a person would see now."""
        with self._lock:
            return self._before_frame if self.is_in_frame else self._screen.picture()

    def view(self) -> View:
        with self._lock:
            lines = self._screen.marked_lines()
            everything = self._screen.scrollback.whole_lines() + lines
            return View(unmarked(everything), unmarked(lines), self._earlier_screen, everything, lines)

    def remember_screen(self) -> None:
        """Save the screen's text for a failure's report, since the program may be about to clear it."""
        with self._lock:
            self._earlier_screen = unmarked(self._screen.marked_lines()).rstrip() or self._earlier_screen

    def feed(self, data: bytes) -> bytes:
        """Draw more output, and return the answers to the queries in it."""
        with self._lock:
            text = self._unfinished + self._decoder.decode(data)
            self._unfinished = ""
            self.bytes_drawn += len(data)
            # Nobody can look during a frame that also ends here, so the screen before it needn't be copied.
            whole_frames, end, rest = text.rpartition("\x1b[?2026l")
            text = whole_frames.replace("\x1b[?2026h", end) + end + rest
            answers = []
            for token in _TOKEN.finditer(text):
                code = token[0]
                match token.lastgroup:
                    case "text":
                        self._write(code)
                    case "style" if len(code) <= _LONGEST_SEQUENCE:
                        self._screen.pen = changed_pen(self._screen.pen, code)
                    case "control":
                        self._control(code)
                    case "sequence" if len(code) <= _LONGEST_SEQUENCE:
                        if parts := _SEQUENCE.fullmatch(code):
                            numbers = [int(number or 0) for number in parts["numbers"].split(";")]
                            answers.append(self._sequence(parts["prefix"] + parts["final"], numbers))
                    case "command" if len(code) < _LONGEST_COMMAND:
                        answers.append(self._command(code, ends_in_bell=text[token.end()] == "\a"))
                    case "unfinished":
                        self._unfinished = code[:_LONGEST_COMMAND]  # A longer one is ignored anyway.
            return "".join(answers).encode()

    def _command(self, code: str, ends_in_bell: bool) -> str:
        """Act on one of the strings that start with ``ESC ]``, and return its answer if it is a query."""
        number, _, text = code.removeprefix("\x1b]").partition(";")
        if number in ("0", "2"):
            self._title = text
        elif "?" in text:
            end = "\a" if ends_in_bell else "\x1b\\"
            return "".join(f"\x1b]{answer}{end}" for answer in colour_answers(int(number), text.split(";")))
        return ""

    def _write(self, text: str) -> None:
        self._last_character = text[-1:]
        charsets = self._charsets
        if charsets.second_draws_lines if charsets.uses_second else charsets.first_draws_lines:
            text = text.translate(_LINE_DRAWING)
        self._screen.write(text, _WRAPPING in self._modes, _INSERTING in self._modes)

    def _control(self, code: str) -> None:
        screen = self._screen
        match code:
            case "\r\n" | "\x1bE":
                screen.x = 0
                screen.line_feed()
            case "\r":
                screen.x = 0
            case "\n" | "\v" | "\f" | "\x1bD":
                screen.line_feed()
            case "\x1bM":
                screen.reverse_line_feed()
            case "\b":
                screen.backspace()
            case "\t":
                screen.tab(1)
            case "\x1bH":
                screen.tab_stops.add(screen.x)
            case "\x0e" | "\x0f":
                self._charsets = self._charsets._replace(uses_second=code == "\x0e")
            case "\x1b(0" | "\x1b(B":
                self._charsets = self._charsets._replace(first_draws_lines=code.endswith("0"))
            case "\x1b)0" | "\x1b)B":
                self._charsets = self._charsets._replace(second_draws_lines=code.endswith("0"))
            case "\x1b7" | "\x1b8":
                self._save_or_restore_cursor(saves=code == "\x1b7")
            case "\x1bc":
                self._screen = Screen(screen.columns, screen.height, screen.scrollback)
                self._screen.erase_rows(0, screen.height)
                self._reset_settings(set())
                self.end_frame()

    def _sequence(self, name: str, numbers: list[int]) -> str:
        """Act on one of the sequences that start with ``ESC [``, and return its answer if it is a query."""
        screen = self._screen
        first = numbers[0]
        second = numbers[1] if len(numbers) > 1 else 0
        count = first or 1
        fitting = min(count, screen.columns - screen.x)
        match name:
            case "A" | "B":
                screen.move_down(-count if name == "A" else count)
            case "E" | "F":
                screen.x = 0
                screen.move_down(-count if name == "F" else count)
            case "C" | "a":
                screen.move(screen.x + count, screen.y)
            case "D":
                screen.move(screen.x - count, screen.y)
            case "e":
                screen.move(screen.x, screen.y + count)
            case "G" | "`":
                screen.move(count - 1, screen.y)
            case "H" | "f":
                screen.move(second - 1, count - 1)
            case "d":
                screen.move_to_row(count - 1)
            case "I" | "Z":
                screen.tab(count if name == "I" else -count)
            case "g" if first == 0:
                screen.tab_stops.discard(screen.x)
            case "g" if first == 3:
                screen.tab_stops.clear()
            case "K" | "?K":  # The second form spares protected cells, and here none is.
                self._erase_in_row(first)
            case "J" | "?J":
                self._erase_in_screen(first)
            case "X":
                screen.erase(screen.x, screen.x + fitting)
            case "@":
                screen.insert_blanks(fitting)
            case "P":
                screen.delete_cells(fitting)
            case "b":
                self._write(self._last_character * fitting)
            case "L" | "M":
                screen.insert_rows(screen.y, count if name == "L" else -count)
            case "S":
                screen.scroll_up(count)
            case "T":
                screen.insert_rows(screen.region.start, count)
            case "r" if count < (bottom := min(second or screen.height, screen.height)):
                screen.region = range(count - 1, bottom)
                screen.move(0, 0)
            case "s" | "u":
                self._save_or_restore_cursor(saves=name == "s")
            case "h" | "l" | "?h" | "?l":
                for number in numbers:
                    self._set_mode(f"{name[:-1]}{number}", name.endswith("h"))
            case "!p":
                self._reset_settings(self._modes & {BRACKETED_PASTE, *MOUSE_MODES, *MOUSE_ENCODINGS})
                screen.region = range(screen.height)
                screen.pen = Pen()
            case "t" if first == 22 and second in (0, 2):
                self._saved_titles.append(self._title)
            case "t" if first == 23 and second in (0, 2) and self._saved_titles:
                self._title = self._saved_titles.pop()
            case "?$p" if first == 2026:
                return f"\x1b[?2026;{1 if self.is_in_frame else 2}$y"
            case "?n" if first == 996:
                return "\x1b[?997;1n"  # The colour scheme is dark.
            case "n" | "?n" if first == 6:
                return f"\x1b[{name[:-1]}{screen.y + 1};{min(screen.x + 1, screen.columns)}R"
            case "n" if first == 5:
                return "\x1b[0n"  # In working order.
            case "c" | ">c" if numbers == [0]:
                return "\x1b[?1;2c" if name == "c" else "\x1b[>0;0;0c"  # A VT100: expect no extras.
        return ""

    def _erase_in_row(self, part: int) -> None:
        screen = self._screen
        match part:
            case 0:
                screen.erase(screen.x, screen.columns)
            case 1:
                screen.erase(0, screen.x + 1)
            case 2:
                screen.erase(0, screen.columns)

    def _erase_in_screen(self, part: int) -> None:
        screen = self._screen
        self._erase_in_row(part)
        match part:
            case 0:
                screen.erase_rows(screen.y + 1 if screen.x else screen.y, screen.height)
            case 1:
                screen.erase_rows(0, screen.y)
            case 2:
                screen.erase_rows(0, screen.height)
            case 3:
                screen.scrollback = Scrollback()

    def _cursor(self) -> _Cursor:
        return _Cursor(self._screen.x, self._screen.y, self._screen.pen, self._charsets)

    def _save_or_restore_cursor(self, saves: bool) -> None:
        if saves:
            self._saved_cursor = self._cursor()
        else:
            x, y, self._screen.pen, self._charsets = self._saved_cursor
            self._screen.move(x, y)

    def _set_mode(self, mode: str, on: bool) -> None:
        if mode in MOUSE_MODES:  # One replaces the other, and turning any off turns the mouse off.
            self._modes -= MOUSE_MODES
        match mode:
            case "?1048":
                self._save_or_restore_cursor(saves=on)
            case "?47" | "?1047" | "?1049" if on:
                self._enter_alternate_screen(saves_cursor=mode == "?1049")
            case "?47" | "?1047" | "?1049":
                self._leave_alternate_screen(restores_cursor=mode == "?1049")
            case "?2026" if not on:
                self.end_frame()
            case "?2026" if not self.is_in_frame:
                self._before_frame = self._screen.picture()
                self._frame_ends_at = clocks.monotonic() + _LONGEST_FRAME
            case _ if on:
                self._modes.add(mode)
            case _:
                self._modes.discard(mode)

    def _enter_alternate_screen(self, saves_cursor: bool) -> None:
        if not self._screen.is_alternate:
            if saves_cursor:
                self._cursor_on_main = self._cursor()
            elif self._cursor_on_main is not None:  # tmux saves the pen either way.
                self._cursor_on_main = self._cursor_on_main._replace(pen=self._screen.pen)
            self._screen.show_alternate()

    def _leave_alternate_screen(self, restores_cursor: bool) -> None:
        if self._screen.is_alternate:
            self.remember_screen()
        cursor = self._cursor()
        if restores_cursor and self._cursor_on_main is not None:
            cursor = self._cursor_on_main
        self._screen.show_main(cursor.x, cursor.y)
        self._screen.pen = cursor.pen
