r"""The .snap file, which every system reads and writes alike.

The body is the snapshot's text, with ``\u{hex}`` for each character that git, an editor or a terminal
would change or hide. Backslashes are otherwise left alone, so JSON and Windows paths stay readable.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ..system import files, pipes
from ..text.parsing import decode_file

FORMAT = 1

_MAGIC = "# skyreach_testkit snapshot, format "
_END = "--- end"
_END_WITHOUT_NEWLINE = "--- end, no final newline"
_ESCAPED = re.compile(r"\\u\{([0-9a-f]{1,5}|10[0-9a-f]{4})\}")
_CONFLICT_MARKERS = ("<<<<<<<", ">>>>>>>")


@dataclass(frozen=True)
class Snapshot:
    """What one .snap file holds."""

    kind: str
    text: str
    test: str = field(compare=False)  # Class.method


class Unreadable(Exception):
    """A file isn't a valid snapshot. It is ``replaceable`` only if this version could have written it."""

    def __init__(self, reason: str, *, replaceable: bool, is_foreign: bool = False) -> None:
        super().__init__(reason)
        self.replaceable = replaceable
        self.is_foreign = is_foreign


def encode(snapshot: Snapshot) -> bytes:
    end = _END if snapshot.text.endswith("\n") else _END_WITHOUT_NEWLINE
    test = _escape(snapshot.test).replace("\n", _code("\n"))
    body = _escape(snapshot.text.removesuffix("\n"))
    return f"{_MAGIC}{FORMAT}\n# test: {test}\n# kind: {snapshot.kind}\n---\n{body}\n{end}\n".encode()


def _code(character: str) -> str:
    return f"\\u{{{ord(character):x}}}"


def _escape(text: str) -> str:
    """Write a code for each character that git, an editor or a terminal would change or hide."""
    text = text.replace("\\u{", _code("\\") + "u{")
    present = set(text)
    if hidden := {c for c in present if not c.isprintable() and c not in "\t\n"}:
        # translate() is several times slower for characters that its table lacks.
        text = text.translate({ord(c): _code(c) if c in hidden else c for c in present})
    text = f"\n{text}\n"
    for blank in " \t":
        text = text.replace(f"{blank}\n", f"{_code(blank)}\n")
    for marker in _CONFLICT_MARKERS:
        text = text.replace(f"\n{marker}", f"\n{_code(marker[0])}{marker[1:]}")
    return text[1:-1]


def _unescape(text: str) -> str:
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text)


def decode(data: bytes) -> Snapshot:
    is_unicode = True
    try:
        text = decode_file(data, "").strip()
    except ValueError:
        # Its header still tells whether the file is the kit's to replace.
        text = data.decode("utf-8-sig", "replace").replace("\r", "\n")
        is_unicode = False
    version = re.match(rf"(?:<<<<<<<.*\n)?{_MAGIC}(\d{{1,9}})[ \t]*$", text, re.MULTILINE)
    if version is None:
        raise Unreadable(
            "has no skyreach_testkit header, so the kit leaves it alone; move it away",
            replaceable=False,
            is_foreign=True,
        )
    if int(version[1]) > FORMAT:
        raise Unreadable(f"has the newer format {version[1]}; upgrade skyreach_testkit", replaceable=False)
    if not is_unicode:
        raise Unreadable("is not UTF-8 text; save it as UTF-8, or accept a new snapshot", replaceable=True)
    if any(f"\n{marker}" in f"\n{text}" for marker in _CONFLICT_MARKERS):
        raise Unreadable(
            "has merge conflict markers; resolve them, or accept a new snapshot", replaceable=True
        )
    header, *rest = re.split(r"\n---[ \t]*\n", text, maxsplit=1)
    body, _, end = "".join(rest).rpartition("\n")
    fields = dict(re.findall(r"^# (test|kind): (.*?)[ \t]*$", header, re.MULTILINE))
    if len(fields) != 2 or end not in (_END, _END_WITHOUT_NEWLINE):
        raise Unreadable(
            f"is damaged: a header line or the last line, {_END!r}, is missing", replaceable=True
        )
    if end == _END:
        body += "\n"
    return Snapshot(fields["kind"], _unescape(body), _unescape(fields["test"]))


# On Windows, a fresh snapshot has \n for each \r\n, and calls a file executable if it starts with #!.
# A stored one may come from a system that knows better, and is then followed.

EXECUTABLE = " (executable)"
_BINARY = " (binary, "


def following(
    stored: Snapshot | Unreadable | None, kind: str, text: str, render_exactly: Callable[[], str]
) -> str:
    """Return a fresh snapshot's text, with what this system can't tell taken from the stored one."""
    if not isinstance(stored, Snapshot) or stored.kind != kind:
        return text
    if pipes.ENDS_LINES_WITH_CRLF:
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
