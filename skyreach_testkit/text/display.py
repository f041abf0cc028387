"""Other people's text, made safe to print and to paste: without secrets, escaped, quoted and cut short.

A piece of a secret can't be recognised, so the functions here and in ``diff.py`` call ``hidden`` before they
cut or escape anything. That way no message can forget to. ``record/secrets.py`` decides what is secret.
"""

import contextlib
import contextvars
import functools
import itertools
import json
import os
import re
import shlex
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TextIO, TypeAlias

KIT_COMMAND = "python -m skyreach_testkit"

# Hiding secrets

# Is given a text, and whether to hide only the secrets that the test's process has inherited.
Hider: TypeAlias = Callable[[str, bool], str]

# Stands where a part of a text is left out. A longer form, which says how much, starts and ends alike.
_CUT = "[...]"
CUT_MARK = re.compile(r"(\s?\[\.\.\.(?: [\d,]+ bytes left out \.\.\.)?\]\s?)")

_only_inherited = contextvars.ContextVar("only_inherited", default=False)
_hiders: dict[Hider, bool] = {}  # With whether each is still needed.
_lock = threading.Lock()
_SECRET_NAME = (
    r"TOKEN|SECRET|CREDENTIAL|PASS(W|PHRASE|CODE)|_PWD|(API|ACCESS|PRIVATE)KEY"
    r"|(?<!BY)(?<!COM)(?<!ASK)PASS(?![A-Z])|(?<!MON)(?<!HOT)KEYS?(?![A-Z])"
    r"|(?<![A-Z])(PW|PAT|CREDS|AUTH|AUTHORIZATION|JWT|DSN|COOKIE|WEBHOOK)(?![A-Z]|_(ENV|MODE|TYPE|METHOD)$)"
)


@functools.lru_cache(maxsize=4096)
def sounds_secret(name: str) -> bool:
    """Tell whether the name of a variable, an option or a field says that its value is secret."""
    words = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).upper()  # So apiKey reads as API_KEY.
    return re.search(_SECRET_NAME, words) is not None


def hidden(text: str) -> str:
    """Return the text without the secrets that are known now."""
    for hide in _hiders:
        text = hide(text, _only_inherited.get())
    return text


def hidden_excerpt(text: str) -> str:
    """Do the same for a part of a longer text, which may begin or end in the middle of a secret."""
    return hidden(f"{_CUT}{text}{_CUT}")[len(_CUT) : -len(_CUT)]


@contextlib.contextmanager
def hiding_only_inherited() -> Iterator[None]:
    """Leave in the secrets that the test made up. It is for ``str`` and ``repr``, which tests search."""
    token = _only_inherited.set(True)
    try:
        yield
    finally:
        _only_inherited.reset(token)


def start_hiding(hide: Hider) -> None:
    """Pass all text for people through this function from now on."""
    global _hiders
    with _lock:
        # A new dict, since another thread may be going through the old one.
        _hiders = {**{other: True for other, is_needed in _hiders.items() if is_needed}, hide: True}


def stop_hiding(hide: Hider) -> None:
    """Let the function go when the next one starts. Until then, a late message may still need it."""
    with _lock:
        _hiders[hide] = False


# Escaping and shortening

_UNUSUAL = re.compile(r"[^\t\n -~]")


def visible(text: str) -> str:
    """Hide secrets, and escape whatever a terminal would act on or hide, except newlines and tabs."""
    return escaped(hidden(text))


def escaped(text: str) -> str:
    """Write each character that can't be printed as its escape, except newlines and tabs."""
    return _UNUSUAL.sub(_escaped_unless_printable, text)


def _escaped_unless_printable(match: re.Match[str]) -> str:
    character = match[0]
    return character if character.isprintable() else ascii(character).strip("'")


def one_line(text: object) -> str:
    return visible(str(text)).replace("\n", "\\n").replace("\t", "\\t")


def spellings(text: str) -> set[str]:
    """Return how the text looks in a program's output: as it is, in a Python string, and in a JSON string."""
    # Stored snapshots were redacted with exactly these, so one more would make some of them fail.
    return {text, repr(text)[1:-1], json.dumps(text)[1:-1]}


def brief(value: object, width: int = 200) -> str:
    """Return the start of the value's repr(). All of it could be endless, for data that shares its parts."""
    shown = ""
    for piece in _repr_pieces(value):
        shown += hidden(piece)
        if len(shown) > width:
            return shown[:width] + "..."
    return shown


def _repr_pieces(value: object) -> Iterator[str]:
    """Yield the value's repr() bit by bit, so that the caller can stop early."""
    if isinstance(value, dict):
        yield "{"
        for index, (key, item) in enumerate(value.items()):
            if index > 0:
                yield ", "
            yield from _repr_pieces(key)
            yield ": "
            yield from _repr_pieces(item)
        yield "}"
    elif isinstance(value, list) or type(value) is tuple:  # A named tuple has a repr() of its own.
        opening, closing = ("[", "]") if isinstance(value, list) else ("(", ",)" if len(value) == 1 else ")")
        yield opening
        for index, item in enumerate(value):
            if index > 0:
                yield ", "
            yield from _repr_pieces(item)
        yield closing
    else:
        yield repr(value)


def shortened(line: str, width: int) -> str:
    line = hidden(line)
    return line if len(line) <= width else f"{line[: width // 2]} {_CUT} {line[-width // 2 :]}"


# Quoting for a shell

_UNPASTEABLE = "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\udc80-\udcff]+"


def quote(*words: str | os.PathLike[str]) -> str:
    """Join words into a command that any POSIX shell reads back as the same words."""
    return re.sub(_UNPASTEABLE, _as_printf, shlex.join([os.fspath(word) for word in words]))


def _as_printf(unpasteable: re.Match[str]) -> str:
    """End the single quotes in which these characters stand, have printf write them, and open new ones."""
    # $'\e' would be shorter, but dash doesn't know it.
    octal = "".join(f"\\{byte:03o}" for byte in os.fsencode(unpasteable[0]))
    return f"'\"$(printf '{octal}')\"'"


def command_line(words: list[str], subfolder: str) -> str:
    line = quote(*words)
    if subfolder:
        line = f"cd {quote(subfolder)} && {line}"
    return f"$ {shortened(line, 2000)}"


# Cutting a program's output

_MOST_ERRORS_KEPT = 10
_MOST_SEARCHED = 1 << 18  # Each command's output is cut, so a huge one must not cost a search of it all.
_ERROR_WORDS = (
    b"error",
    b"exception",
    b"failed",
    b"failure",
    b"fatal",
    b"panic",
    b"traceback",
    b"unknown",
    b"invalid",
    b"unrecognized",
    b"unexpected",
    b"denied",
    b"cannot",
    b"can't",
    b"not found",
    b"no such",
    "\N{CROSS MARK}".encode(),
    "\N{HEAVY MULTIPLICATION X}".encode(),
)
# Help speaks of errors too, on an indented line with a name, a gap and a description.
_LOOKS_LIKE_HELP = rb"\s+\S.{0,80}?\S {2,}\S"


def clip(data: bytes, lines: int, *, is_excerpt: bool = False) -> str:
    """Decode output for display, keeping about that many lines at each end, and errors in between.

    ``is_excerpt`` says that the kit has cut the output already, or has ended the program that was writing it.
    """
    data = hidden_near_the_ends(data, is_excerpt=is_excerpt)
    size = lines * 100
    if len(data) <= 2 * size and data.count(b"\n") <= 2 * lines:
        return visible(decode(data))
    head = b"\n".join(data[:size].split(b"\n")[:lines])
    tail_start = max(len(head), len(data) - size)
    tail = b"\n".join(data[tail_start:].split(b"\n")[-lines - 1 :])
    middle = _in_place_of(data, len(head), len(data) - len(tail))
    return visible("\n".join([decode(head), *middle, decode(tail)]))


def hidden_near_the_ends(data: bytes, *, is_excerpt: bool = False) -> bytes:
    """Hide the secrets in the parts of an output that may be shown. The middle of a huge one never is."""
    reach = 2 * _MOST_SEARCHED
    ends = [data] if len(data) <= 2 * reach else [data[:reach], data[-reach:]]
    hide = hidden_excerpt if is_excerpt else hidden
    clean = [hide(end.decode(errors="surrogateescape")).encode(errors="surrogateescape") for end in ends]
    return data if clean == ends else data[reach:-reach].join(clean)


def _in_place_of(data: bytes, start: int, end: int) -> list[str]:
    """Return the lines that stand for a part that is cut: its first errors, and how much is left out."""
    shown = []
    shown_up_to = start
    for offset, line in itertools.islice(_error_lines(data, start, end), _MOST_ERRORS_KEPT):
        if offset > shown_up_to + len("\n"):
            shown.append(f"[... {offset - shown_up_to:,} bytes left out ...]")
        shown.append(shortened(decode(line), 200))
        shown_up_to = offset + len(line)
    if not shown or end > shown_up_to + len("\n"):
        shown.append(f"[... {end - shown_up_to:,} bytes left out ...]")
    return shown


def _error_lines(data: bytes, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """Yield the offset and the text of each line in that part of the output that looks like an error."""
    part = data[start : min(end, start + _MOST_SEARCHED)]
    lowered = part.lower()
    words = [word for word in _ERROR_WORDS if word in lowered]
    position = start
    for line in part.split(b"\n") if words else ():
        lowered_line = line.lower()
        if any(word in lowered_line for word in words) and not re.match(_LOOKS_LIKE_HELP, line):
            yield position, line
        position += len(line) + len("\n")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "backslashreplace")


def as_printed(path: str | os.PathLike[str]) -> str:
    """Return the text that a result has for a path, whose bytes may not be UTF-8."""
    return decode(os.fsencode(path))


# Putting a message together


def first_few(lines: Sequence[str], most: int = 20) -> list[str]:
    shown = list(lines[:most])
    if len(lines) > most:
        shown.append(f"... and {len(lines) - most:,} more")
    return shown


def indented(lines: Iterable[str]) -> str:
    return "\n".join("  " + line.replace("\n", "\n  ") for line in lines)


def counted(count: int, singular: str, plural: str = "") -> str:
    plural = plural or f"{singular}s"
    return f"{count:,} {singular if count == 1 else plural}"


def say(message: str, stream: TextIO | None = None, end: str = "\n") -> None:
    """Print to stderr. A closed or narrow stream must not fail the test that has something to say."""
    with contextlib.suppress(OSError, ValueError):
        stream = stream or sys.stderr
        encoding = getattr(stream, "encoding", None) or "utf-8"
        print(message.encode(encoding, "backslashreplace").decode(encoding), end=end, file=stream, flush=True)
