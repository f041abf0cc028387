"""Reads a program's output as an xterm does, apart from colour. Where terminals differ, it follows tmux."""

import codecs
import re
import threading

from .pty import View
from .screen import Row, Screen

_TOKEN = re.compile(
    r"(?P<text>[^\x00-\x1f\x7f-\x9f]+)"
    r"|\x1b\[[0-9;:]*m"  # Colour
    r"|(?P<unfinished>\x1b(?:\[[ -?]*|[\]PX^_][^\x07\x18\x1a\x1b]*|[ -/]*)\Z)"
    r"|\x1b[\]PX^_][^\x07\x18\x1a\x1b]*"  # A title or other string, up to what ends it
    r"|(?P<sequence>\x1b\[[ -?]*[@-~]?)"
    r"|(?P<control>\r\n|\x1b[ -/]*[0-~]?|[\x00-\x1f])"
)
_SEQUENCE = re.compile(r"\x1b\[([?>]?)([0-9;]*)(!?[@-~])")
_LONGEST_SEQUENCE = 256
_LINE_DRAWING = str.maketrans("_`abcdefghijklmnopqrstuvwxyz{|}~", " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·")
_APPLICATION_KEYS, _WRAP, _INSERT = "?1", "?7", "4"


class Emulator:
    """One thread feeds it, and any thread may look."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._screen = Screen(*size)
        self._lock = threading.RLock()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = self._last_character = self._earlier_screen = ""
        self._cursor_on_main: tuple[int, int] | None = None
        self._reset_modes()

    def _reset_modes(self) -> None:
        self._modes = {_APPLICATION_KEYS: False, _WRAP: True, _INSERT: False}
        self._charsets = {"(": "B", ")": "B", "in use": "("}
        self._saved = (0, 0, dict(self._charsets))
        self._screen.top, self._screen.bottom = 0, self._screen.height - 1

    @property
    def application_keys(self) -> bool:
        with self._lock:
            return self._modes[_APPLICATION_KEYS]

    def visible(self) -> str:
        with self._lock:
            return self._screen.visible()

    def view(self) -> View:
        with self._lock:
            lines = self._screen.unwrapped()
            return View(self._screen.scrollback.getvalue() + lines, lines, self._earlier_screen)

    def remember_screen(self) -> None:
        """For the transcript, since a program may be about to tidy it away."""
        with self._lock:
            self._earlier_screen = self._screen.unwrapped().rstrip() or self._earlier_screen

    def feed(self, data: bytes) -> bytes:
        """Draw more output, and return the answers to the queries in it."""
        with self._lock:
            text, self._unfinished, answers = self._unfinished + self._decoder.decode(data), "", []
            for token in _TOKEN.finditer(text):
                match token.lastgroup:
                    case "text":
                        self._write(token[0])
                    case "control":
                        self._control(token[0])
                    case "sequence" if len(token[0]) <= _LONGEST_SEQUENCE:
                        if parts := _SEQUENCE.fullmatch(token[0]):
                            numbers = [int(number or 0) for number in parts[2].split(";")]
                            answers.append(self._sequence(parts[1] + parts[3], numbers))
                    case "unfinished":
                        self._unfinished = token[0][:_LONGEST_SEQUENCE]  # A longer one is ignored anyway.
            return "".join(answers).encode()

    def _write(self, text: str) -> None:
        self._last_character = text[-1:]
        if self._charsets[self._charsets["in use"]] == "0":
            text = text.translate(_LINE_DRAWING)
        self._screen.write(text, self._modes[_WRAP], self._modes[_INSERT])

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
            case "\x1bM" if screen.y == screen.top:
                screen.insert_rows(screen.top, 1)
            case "\x1bM":
                screen.y = max(screen.y - 1, 0)
            case "\b" if not screen.x and screen.y and screen.rows[screen.y - 1].wraps:
                screen.move(screen.columns, screen.y - 1)
            case "\b":
                screen.move(screen.x - 1, screen.y)
            case "\t":
                screen.tab(1)
            case "\x1bH" if screen.x < screen.columns:
                screen.tab_stops.add(screen.x)
            case "\x0e" | "\x0f":
                self._charsets["in use"] = ")" if code == "\x0e" else "("
            case "\x1b(0" | "\x1b(B" | "\x1b)0" | "\x1b)B":
                self._charsets[code[1]] = code[2]
            case "\x1b7":
                self._saved = (screen.x, screen.y, dict(self._charsets))
            case "\x1b8":
                x, y, charsets = self._saved
                self._charsets.update(charsets)
                screen.move(x, y)
            case "\x1bc":
                screen.reset()
                self._reset_modes()

    def _sequence(self, name: str, numbers: list[int]) -> str:
        """Act on one of the sequences that start with ``ESC [``, and return its answer if it is a query."""
        screen, first, second = self._screen, numbers[0], [*numbers, 0][1]
        x, y, count = screen.x, screen.y, first or 1
        fitting = min(count, screen.columns - x)
        match name:
            case "A" | "B" | "E" | "F":
                screen.x = 0 if name in "EF" else x
                screen.move_down(-count if name in "AF" else count)
            case "C" | "D":
                screen.move(x - count if name == "D" else x + count, y)
            case "G" | "`":
                screen.move(count - 1, y)
            case "H" | "f":
                screen.move(second - 1, count - 1)
            case "d":
                screen.y = min(count, screen.height) - 1
            case "I" | "Z":
                screen.tab(count if name == "I" else -count)
            case "g" if first in (0, 3):
                screen.tab_stops = set() if first else screen.tab_stops - {x}
            case "J" | "K" if first <= 2:
                screen.erase(0 if first else x, x + 1 if first == 1 else screen.columns)
                if name == "J":
                    screen.erase_rows(0 if first else y + 1, y if first == 1 else screen.height)
            case "J" if first == 3:
                screen.clear_scrollback()
            case "X":
                screen.erase(x, x + fitting)
            case "@":
                screen.replace(x, 0, " " * fitting)
            case "P":
                screen.replace(x, fitting, "")
            case "b":
                self._write(self._last_character * fitting)
            case "L" | "M":
                screen.insert_rows(y, count if name == "L" else -count)
            case "S":
                screen.scroll_up(count)
            case "T":
                screen.insert_rows(screen.top, count)
            case "r" if count < (bottom := min(second or screen.height, screen.height)):
                screen.top, screen.bottom, screen.x, screen.y = count - 1, bottom - 1, 0, 0
            case "s" | "u":
                self._control("\x1b7" if name == "s" else "\x1b8")
            case "h" | "l" | "?h" | "?l":
                for number in numbers:
                    self._set_mode(f"{name[:-1]}{number}", name.endswith("h"))
            case "!p":
                self._reset_modes()
            case "n" | "?n" if first == 6:
                return f"\x1b[{name[:-1]}{y + 1};{min(x + 1, screen.columns)}R"
            case "n" if first == 5:
                return "\x1b[0n"  # In working order.
            case "c" | ">c" if numbers == [0]:
                return "\x1b[?1;2c" if name == "c" else "\x1b[>0;0;0c"  # A VT100: expect no extras.
        return ""

    def _set_mode(self, mode: str, on: bool) -> None:
        screen = self._screen
        if mode in self._modes:
            self._modes[mode] = on
        elif mode in ("?47", "?1047", "?1049"):
            if on and not screen.hidden_rows:
                self._cursor_on_main = (screen.x, screen.y) if mode == "?1049" else self._cursor_on_main
                screen.hidden_rows, screen.rows = screen.rows, [Row() for _ in screen.rows]
            elif screen.hidden_rows and not on:
                self.remember_screen()
                screen.hidden_rows, screen.rows = [], screen.hidden_rows
            if not on:
                screen.move(*((mode == "?1049" and self._cursor_on_main) or (screen.x, screen.y)))
