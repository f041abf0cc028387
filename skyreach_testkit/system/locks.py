"""Locks on files and folders, which the system releases when their holder is killed."""

import sys

if sys.platform == "win32":
    from .windows.locks import Lock
else:
    from .posix.locks import Lock

__all__ = ["Lock"]
