"""Paths as the kit holds them: with forward slashes on every system, as in ``C:/project/.test-repos``.

So paths can be joined, split and compared as text. These stand in for those functions of ``os.path`` that
would bring backslashes on Windows. ``of`` takes in a path from elsewhere, and ``native`` spells one for a
program. ``folded`` gives the form in which to compare two: on Windows, letter case doesn't count.
"""

from collections.abc import Iterable
from os import fspath
from os import getcwd as getcwd
from os.path import abspath as abspath
from os.path import expanduser as expanduser
from os.path import isabs as isabs
from os.path import join as join
from os.path import normpath as normpath
from os.path import realpath as realpath
from os.path import relpath as relpath

of = native = folded = fspath


def respell(text: str, folders: Iterable[str]) -> str:
    """Spell each of these folders in the text as it is given here, and what is below it with ``/``."""
    return text
