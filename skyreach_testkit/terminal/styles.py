"""Colours and attributes: how a program sets them, and how they are written in the markup of ``rich``.

Markup is slow to make, and few tests ask for it. So drawing makes *marked text*, in which each change of
style stands between two control characters that no cell can hold.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

_ATTRIBUTES = ("bold", "dim", "italic", "underline", "reverse", "conceal", "strike")
_TURNED_ON = {
    1: "bold",
    2: "dim",
    3: "italic",
    4: "underline",
    7: "reverse",
    8: "conceal",
    9: "strike",
    21: "underline",
}
_TURNED_OFF = {
    22: {"bold", "dim"},
    23: {"italic"},
    24: {"underline"},
    27: {"reverse"},
    28: {"conceal"},
    29: {"strike"},
}
_NAMES = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_BRIGHT_NAMES = tuple(f"bright_{name}" for name in _NAMES)
_COLOURS = {**dict(enumerate(_NAMES, 30)), **dict(enumerate(_BRIGHT_NAMES, 90)), 39: ""}
_BACKGROUNDS = {code + 10: name for code, name in _COLOURS.items()}
_UNDERLINE = 4
_ANY_COLOUR = 38
_ANY_BACKGROUND = 48
_ANY_UNDERLINE_COLOUR = 58
_FROM_PALETTE = 5
_FROM_RGB = 2

# The terminal's own colours, for a program that asks: xterm's palette, and white text on black.
_PALETTE = (
    *("000000", "cd0000", "00cd00", "cdcd00", "0000ee", "cd00cd", "00cdcd", "e5e5e5"),
    *("7f7f7f", "ff0000", "00ff00", "ffff00", "5c5cff", "ff00ff", "00ffff", "ffffff"),
    *map("".join, itertools.product(("00", "5f", "87", "af", "d7", "ff"), repeat=3)),
    *(f"{grey:02x}" * 3 for grey in range(8, 239, 10)),
)
_COLOURS_BY_QUERY = {
    "10": "ffffff",  # Text
    "11": "000000",  # Background
    "12": "ffffff",  # Cursor
    "17": "ffffff",  # The selection's background
    "19": "000000",  # The selection's text
    **{f"4;{number}": colour for number, colour in enumerate(_PALETTE)},
}

_MARK = re.compile("\x02([^\x03]*)\x03")
# The look back keeps a long run of backslashes from being read again from each of them.
_BRACKET = re.compile(r"(?<!\\)(?P<backslashes>\\*)\[(?P<like_a_tag>(?=[a-z#/@][^[]*?]))?")


class Pen(NamedTuple):
    """What a program draws with. A style is the words of a tag, and is empty for plain text."""

    attributes: frozenset[str] = frozenset()
    colour: str = ""
    background: str = ""
    style: str = ""
    erased_style: str = ""  # Erasing leaves the background, and nothing else.


class _Run(NamedTuple):
    """Text in one style."""

    style: str
    text: str


@functools.lru_cache(maxsize=4096)
def changed_pen(pen: Pen, sequence: str) -> Pen:
    """The pen after a sequence such as ``ESC [ 1 ; 31 m``."""
    attributes = set(pen.attributes)
    colour = pen.colour
    background = pen.background
    for code, *arguments in _settings(sequence.removeprefix("\x1b[").removesuffix("m")):
        if code == 0:
            attributes.clear()
            colour = ""
            background = ""
        elif code == _UNDERLINE and arguments == [0]:
            attributes.discard("underline")
        elif code in _TURNED_ON:
            attributes.add(_TURNED_ON[code])
        elif code in _TURNED_OFF:
            attributes -= _TURNED_OFF[code]
        elif code == _ANY_COLOUR:
            colour = _any_colour(arguments) or colour
        elif code == _ANY_BACKGROUND:
            background = _any_colour(arguments) or background
        else:
            colour = _COLOURS.get(code, colour)
            background = _BACKGROUNDS.get(code, background)
    erased_style = f"on {background}" if background else ""
    words = [*sorted(attributes, key=_ATTRIBUTES.index), colour, erased_style]
    return Pen(frozenset(attributes), colour, background, " ".join(filter(None, words)), erased_style)


def _settings(parameters: str) -> Iterator[list[int]]:
    """Yield each style code with its arguments. A colour's may follow colons or semicolons."""
    groups = ([int(number or 0) for number in group.split(":")] for group in parameters.split(";"))
    for setting in groups:
        if setting in ([_ANY_COLOUR], [_ANY_BACKGROUND], [_ANY_UNDERLINE_COLOUR]):
            kind, *_ = next(groups, [0])
            count = {_FROM_PALETTE: 1, _FROM_RGB: 3}.get(kind, 0)
            setting += [kind, *(number for number, *_ in itertools.islice(groups, count))]
        yield setting


def _any_colour(arguments: list[int]) -> str:
    """Return ``rich``'s name for a palette or RGB colour, or "" if the arguments give none."""
    kind, *numbers = arguments or [0]
    if kind == _FROM_PALETTE and numbers and numbers[0] < 256:
        return f"color({numbers[0]})"
    rgb = numbers[1:4] if len(numbers) > 3 else numbers  # The long form starts with a colour space.
    if kind == _FROM_RGB and len(rgb) == 3 and max(rgb) < 256:
        return f"#{bytes(rgb).hex()}"
    return ""


def colour_answers(command: int, arguments: list[str]) -> list[str]:
    """Answer each ``?`` in a command such as ``11;?`` or ``4;1;?;2;?``, as in ``11;rgb:0000/0000/0000``."""
    if command == 4:  # The palette. Each number is followed by its colour.
        pairs = [
            (f"4;{number}", value) for number, value in zip(arguments[::2], arguments[1::2], strict=False)
        ]
    else:  # Each further argument is for the command with the next number.
        pairs = [(str(number), value) for number, value in enumerate(arguments, command)]
    return [
        f"{name};rgb:{rgb[:2] * 2}/{rgb[2:4] * 2}/{rgb[4:] * 2}"
        for name, value in pairs
        if value == "?" and (rgb := _COLOURS_BY_QUERY.get(name))
    ]


def mark(style: str) -> str:
    """Return the marker that starts a style in marked text. It lasts to the next, or the line's end."""
    return f"\x02{style}\x03"


def unmarked(marked: str) -> str:
    return _MARK.sub("", marked)


def markup(marked: str) -> str:
    """Marked text in the markup of ``rich``, without blanks at the ends of lines."""
    runs: list[_Run] = []
    for line in marked.split("\n"):
        runs += _trimmed_runs(line)
        runs.append(_Run("", "\n"))
    runs.pop()
    pieces: list[str] = []
    for style, neighbours in itertools.groupby(runs, key=lambda run: run.style):
        text = _BRACKET.sub(_escaped_bracket, "".join([run.text for run in neighbours]))
        if style:
            if pieces:
                pieces[-1] = _before_a_tag(pieces[-1])
            text = f"[{style}]{_before_a_tag(text)}[/]"
        pieces.append(text)
    return "".join(pieces)


def runs_in(line: str) -> list[_Run]:
    """Split one line of marked text where its style changes."""
    parts = ["", *_MARK.split(line)]
    return [_Run(style, text) for style, text in zip(parts[::2], parts[1::2], strict=True) if text]


def _trimmed_runs(line: str) -> list[_Run]:
    runs = runs_in(line)
    while runs and not runs[-1].text.strip(" "):
        runs.pop()
    if runs:
        runs[-1] = _Run(runs[-1].style, runs[-1].text.rstrip(" "))
    return runs


def _escaped_bracket(match: re.Match[str]) -> str:
    """Escape a ``[`` and the backslashes before it, so that ``rich`` shows them as they are.

    ``rich`` halves the backslashes before what looks like a tag, and drops one before another bracket.
    """
    backslashes = match["backslashes"]
    if match["like_a_tag"] is not None:
        return f"{backslashes}{backslashes}\\["
    return f"{backslashes}\\[" if backslashes else "["


def _before_a_tag(text: str) -> str:
    """Double the backslashes at its end, which would otherwise escape the tag."""
    return text + text[len(text.rstrip("\\")) :]
