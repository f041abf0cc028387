"""Pseudo-terminals, and the text that a person would read on one."""

import os
import re
import struct
from collections.abc import Mapping

_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]"  # Colour and cursor movement
    r"|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)"  # Titles, links and other strings
    r"|(?![\[\]PX^_])[ -/]*[0-~])"  # Everything shorter
)
_UNFINISHED = re.compile(r"(?:\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b]*\x1b?|[ -/]*))?\Z")
_SHELL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def open_terminal() -> tuple[int, int]:
    """Return the kit's end and the program's end of a new 80 by 24 terminal."""
    try:
        import fcntl
        import termios

        ours, theirs = os.openpty()
    except (ImportError, OSError) as error:
        raise RuntimeError(f"tty=True is unavailable on this system ({error}): spawn without it") from None
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    return ours, theirs


def controlled_by(terminal: int, argv: list[str], env: Mapping[str, str]) -> list[str]:
    """A new session gets a controlling terminal only by opening one, which a shell does for it."""
    # dash drops variables with names like a.b, so env puts them back.
    odd = [f"{name}={value}" for name, value in env.items() if not _SHELL_NAME.fullmatch(name)]
    if odd and "=" not in argv[0]:
        argv = ["/usr/bin/env", "--", *odd, *argv]
    return ["/bin/sh", "-c", 'exec <>"$0" && exec "$@"', os.ttyname(terminal), *argv]


def plain_text(text: str) -> str:
    return re.sub(r"\r+\n", "\n", _ESCAPE.sub("", text))


def plain_so_far(text: str) -> tuple[str, str]:
    """Return the plain text, and the escape code or line end whose second half is still to come."""
    match = _UNFINISHED.search(text, max(len(text) - 2048, 0))
    assert match is not None  # It can match nothing at the end.
    plain = plain_text(text[: match.start()])
    settled = plain.rstrip("\r")
    return settled, plain[len(settled) :] + match[0]
