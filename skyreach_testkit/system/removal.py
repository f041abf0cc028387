"""Deletes a tree without ever following a link out of it. Only ``storage/removal.py`` may call this."""

import sys

if sys.platform == "win32":
    from .windows.removal import Folder
else:
    from .posix.removal import Folder

__all__ = ["Folder"]
