"""What an xterm sends for a key, a click and a paste. That depends on the modes that the program has set."""

import re
from collections.abc import Set

from ..text.display import brief

_APPLICATION_KEYS = "?1"
BRACKETED_PASTE = "?2004"
MOUSE_MODES = frozenset({"?9", "?1000", "?1002", "?1003"})  # With the first, a release isn't reported.
MOUSE_ENCODINGS = frozenset({"?1005", "?1006", "?1015"})
BUTTONS = {"left": 0, "middle": 1, "right": 2, "wheel-up": 64, "wheel-down": 65}

_CHARACTERS = {"Enter": "\r", "Tab": "\t", "Escape": "\x1b", "Backspace": "\x7f", "Space": " "}
_CURSOR = {"Up": "A", "Down": "B", "Right": "C", "Left": "D", "Home": "H", "End": "F"}
_EDITING = {"Insert": "2~", "Delete": "3~", "PageUp": "5~", "PageDown": "6~"}
_FUNCTION = ("P", "Q", "R", "S", "15~", "17~", "18~", "19~", "20~", "21~", "23~", "24~")
_ENDINGS = _CURSOR | _EDITING | {f"F{number}": ending for number, ending in enumerate(_FUNCTION, 1)}
_NAMES = {name.lower(): name for name in (*_CHARACTERS, *_ENDINGS)}
_WITH_CTRL = {chr(code).lower(): chr(code - 64) for code in range(64, 96)} | {" ": "\0", "\x7f": "\b"}
_MODIFIERS = {"shift": 1, "alt": 2, "ctrl": 4}  # What each adds to the number in a key's code.


def key_code(key: str, modes: Set[str]) -> str:
    """Return what an xterm sends for a key."""
    if not isinstance(key, str):
        raise TypeError(f"press takes each key's name as one argument, such as 'Enter', not {brief(key)}")
    if len(key) == 1 and key.isprintable():
        return key
    *held, last = re.split("(?<=ctrl)-|(?<=alt)-|(?<=shift)-", key.lower())
    name = _NAMES.get(last, "")
    if len(_MODIFIERS.keys() & held) < len(held):
        code = ""
    elif name in _ENDINGS:
        code = _sequence(name, held, _APPLICATION_KEYS in modes)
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


def click_codes(button: str, column: int, row: int, modes: Set[str]) -> list[bytes]:
    """Return what an xterm sends when a button goes down there, and when it comes up. A wheel only turns."""
    press = _mouse_code(BUTTONS[button], column + 1, row + 1, modes)
    if button.startswith("wheel") or "?9" in modes:
        return [press]
    if "?1006" in modes:
        return [press, press.removesuffix(b"M") + b"m"]
    return [press, _mouse_code(3, column + 1, row + 1, modes)]  # The older encodings don't name the button.


def _mouse_code(button: int, x: int, y: int, modes: Set[str]) -> bytes:
    if "?1006" in modes:
        return f"\x1b[<{button};{x};{y}M".encode()
    if "?1015" in modes:
        return f"\x1b[{32 + button};{x};{y}M".encode()
    if "?1005" not in modes and max(x, y) > 223:
        raise ValueError(
            f"can't click at ({x - 1}, {y - 1}): the program asked for the mouse's oldest encoding, which "
            "ends at column and row 222. Give it a smaller size="
        )
    return f"\x1b[M{chr(32 + button)}{chr(32 + x)}{chr(32 + y)}".encode(
        "utf-8" if "?1005" in modes else "latin-1"
    )


def paste_code(text: bytes, modes: Set[str]) -> bytes:
    """Return what a terminal sends for pasted text. Each line end becomes the code of Enter."""
    text = re.sub(rb"\r?\n", b"\r", text)
    if BRACKETED_PASTE not in modes:
        return text
    # A key for a signal makes the system drop the opening bracket, and the rest would then count as typed.
    text = text.translate(None, b"\x03\x1a\x1c")
    # The whole run of escapes goes, or the one before would complete the closing bracket again.
    text = re.sub(rb"(?<!\x1b)\x1b+(?=\[201~)", b"", text)
    return b"\x1b[200~" + text + b"\x1b[201~"
