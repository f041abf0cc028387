"""What an xterm sends for each key."""

import re

from ..text.display import brief

__unittest = __tracebackhide__ = True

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
