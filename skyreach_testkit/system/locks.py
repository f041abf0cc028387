"""Locks on files and folders, which the system releases when their holder is killed."""

import sys

if sys.platform == "win32":
    from .windows.locks import Lock, locks_work
else:
    from .posix.locks import Lock, locks_work

__all__ = ["Lock", "locks_work"]
