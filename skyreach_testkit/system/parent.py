"""Finds the process that started this one."""

import sys

if sys.platform == "win32":
    from .windows.parent import starter_pid
else:
    from os import getppid as starter_pid

__all__ = ["starter_pid"]
