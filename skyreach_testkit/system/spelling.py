"""Gives the paths in a program's output the spelling that they would have on POSIX."""

import sys
from collections.abc import Iterable

from .windows import spelling

# On any system, for a text that is known to come from Windows.
respell_from_windows = spelling.respell


def respell(text: str, folders: Iterable[str]) -> str:
    """Spell each of these folders in the text as it is given here, and what is below it with ``/``."""
    return spelling.respell(text, folders) if sys.platform == "win32" else text
