"""What an xterm sends for each key."""

import re

from ..text.display import brief

_CHARACTERS = {"Enter": "\r", "Tab": "\t", "Escape": "\x1b", "Backspace": "\x7f", "Space": " "}
_CURSOR = {"Up": "A", "Down": "B", "Right": "C", "Left": "D", "Home": "H", "End": "F"}
_EDITING = {"Insert": "2~", "Delete": "3~", "PageUp": "5~", "PageDown": "6~"}
_FUNCTION = ("P", "Q", "R", "S", "15~", "17~", "18~", "19~", "20~", "21~", "23~", "24~")
_ENDINGS = _CURSOR | _EDITING | {f"F{number}": ending for number, ending in enumerate(_FUNCTION, 1)}
_NAMES = {name.lower(): name for name in (*_CHARACTERS, *_ENDINGS)}
_WITH_CTRL = {chr(code).lower(): chr(code - 64) for code in range(64, 96)} | {" ": "\0", "\x7f": "\b"}


def key_code(key: str, application_keys: bool) -> str:
    """A program that has asked for ``application_keys`` gets other codes for the cursor keys."""
    if not isinstance(key, str):
        raise TypeError(f"press takes each key's name as one argument, such as 'Enter', not {brief(key)}")
    *held, last = re.split("(?<=ctrl)-|(?<=alt)-|(?<=shift)-", key.lower())
    shift, alt, ctrl, name = "shift" in held, "alt" in held, "ctrl" in held, _NAMES.get(last, "")
    code = _CHARACTERS.get(name, last if held and len(last) == 1 else "")
    if ending := _ENDINGS.get(name):
        if held:
            code = f"\x1b[{ending[:-1] or 1};{1 + shift + 2 * alt + 4 * ctrl}{ending[-1]}"
        else:
            is_short = ending in "PQRS" or (application_keys and name in _CURSOR)
            code = ("\x1bO" if is_short else "\x1b[") + ending
    else:
        # A combination that has no code of its own must not pass for the plain key.
        if shift:
            code = "\x1b[Z" if name == "Tab" else code.upper() if code.islower() else ""
        if ctrl:
            code = "" if shift else _WITH_CTRL.get(code, "")
        code = code and "\x1b" * alt + code
    if not code or len(held) != shift + alt + ctrl:
        raise ValueError(
            f"a terminal has no key {brief(key)}. The names are {', '.join(_NAMES.values())}. Ctrl-, Alt- or "
            "Shift- can go before most, or before a character, as in Ctrl-C. To type text, use send()"
        )
    return code
