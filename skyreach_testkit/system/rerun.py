"""Spells the command that runs a test again, for the shells of this system."""

import sys

if sys.platform == "win32":
    from .windows.rerun import python_command
else:
    from .posix.rerun import python_command

__all__ = ["python_command"]
