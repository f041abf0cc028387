"""Lets Windows read and update a snapshot that another system wrote.

A new snapshot from Windows has ``\\n`` for each ``\\r\\n``, and calls a file executable if it starts with
``#!``. Where the stored snapshot knows better, it is followed.
"""

from collections.abc import Callable

from ..system import files, line_ends
from .fileformat import Snapshot, Unreadable

EXECUTABLE = " (executable)"
_BINARY = " (binary, "


def following(
    stored: Snapshot | Unreadable | None, kind: str, text: str, render_exactly: Callable[[], str]
) -> str:
    """Return a fresh snapshot's text, with what this system can't tell taken from the stored one."""
    if not isinstance(stored, Snapshot) or stored.kind != kind:
        return text
    if line_ends.unified(b"\r\n") == b"\n":
        text = _with_stored_line_ends(text, stored.text, render_exactly)
    if kind == "folder" and not files.HAS_EXECUTABLE_BIT:
        text = _with_stored_executables(text, stored.text)
    return text


def _with_stored_line_ends(fresh: str, stored: str, render_exactly: Callable[[], str]) -> str:
    """Keep a ``\\r`` at the end of each line where the stored text has one, and the program wrote one too."""
    if "\r\n" not in stored:
        return fresh
    lines = fresh.split("\n")
    exact_lines = render_exactly().split("\n")
    if len(lines) != len(exact_lines):  # A redaction has taken in a line end.
        return fresh
    for number, (exact, old) in enumerate(zip(exact_lines, stored.split("\n"), strict=False)):
        if exact == old:
            lines[number] = exact
    return "\n".join(lines)


def _with_stored_executables(fresh: str, stored: str) -> str:
    """Call each file of a folder's snapshot executable if the stored one does, and only then."""
    marks = {name: mark for name, mark, _ in map(_parts, stored.split("\n"))}
    parts = map(_parts, fresh.split("\n"))
    return "\n".join(name + marks.get(name, mark) + rest for name, mark, rest in parts)


def _parts(line: str) -> tuple[str, str, str]:
    """Split a file's heading into its name, its mark and the rest. Any other line is all name."""
    if line.startswith(" "):
        return line, "", ""
    heading, binary, summary = line.partition(_BINARY)
    name = heading.removesuffix(EXECUTABLE)
    return name, heading[len(name) :], binary + summary
