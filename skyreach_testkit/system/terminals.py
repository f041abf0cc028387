"""The system's pseudo-terminals. ``posix/terminals.py`` has them, and on Windows each function raises."""

import sys

if sys.platform == "win32":
    from typing import Any

    from .features import require

    def _absent(*_: object) -> Any:
        require("terminals")

    discard_input = foreground_group = has_unread_input = mode_of = open_terminal = _absent
else:
    from .posix.readiness import has_unread_input
    from .posix.terminals import discard_input, foreground_group, mode_of, open_terminal

LONGEST_LINE = 4095 if sys.platform == "linux" else 1023  # The line's end takes one byte more.

__all__ = [
    "LONGEST_LINE",
    "discard_input",
    "foreground_group",
    "has_unread_input",
    "mode_of",
    "open_terminal",
]
