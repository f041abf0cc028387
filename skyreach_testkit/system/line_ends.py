r"""The line ends of a program's output. On Windows, ``\r\n`` becomes ``\n``. Elsewhere nothing changes.

A ``\r`` by itself stays on every system, so that a progress bar gives the same text on all of them.
"""

import codecs
import sys

_ENDS_LINES_WITH_CRLF = sys.platform == "win32"


def unified(printed: bytes) -> bytes:
    r"""Return output with ``\n`` for this system's line end."""
    return printed.replace(b"\r\n", b"\n") if _ENDS_LINES_WITH_CRLF else printed


class OutputDecoder:
    """Turns output into text piece by piece. Half a character, or half a line end, waits for the rest."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        self._held_back = b""

    def decode(self, data: bytes | bytearray, final: bool = False) -> str:
        if _ENDS_LINES_WITH_CRLF:
            data = self._held_back + data
            self._held_back = b"\r" if data.endswith(b"\r") and not final else b""
            data = unified(data.removesuffix(self._held_back))
        return self._decoder.decode(data, final)
