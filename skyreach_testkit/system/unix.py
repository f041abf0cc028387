"""What isolation and stubs need of the system. Windows has neither, so nothing calls for these there."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import socket

# Opens a path only in order to name it to the kernel, and a link as itself.
PATH_ONLY = getattr(os, "O_PATH", 0) | getattr(os, "O_NOFOLLOW", 0)


def is_linux() -> bool:
    return sys.platform == "linux"


def unix_socket() -> socket.socket:
    import socket  # Only now, since few tests have stubs.

    if sys.platform == "win32":
        raise NotImplementedError("Python has no Unix sockets on Windows")
    return socket.socket(socket.AF_UNIX)
