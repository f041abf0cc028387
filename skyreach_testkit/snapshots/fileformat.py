r"""The .snap file.

The body is the snapshot's text, with ``\u{hex}`` for each character that git, an editor or a terminal
would change or hide. Backslashes are otherwise left alone, so JSON and Windows paths stay readable.
"""

import re
from dataclasses import dataclass, field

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
