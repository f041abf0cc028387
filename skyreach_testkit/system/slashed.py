"""Paths as the kit holds them: with forward slashes on every system, as in ``C:/project/.test-repos``.

So paths can be joined, split and compared as text. These stand in for those functions of ``os.path`` that
would bring backslashes. ``of`` takes in a path from elsewhere, and ``native`` spells one for a program.
``folded`` gives the form in which to compare two: on Windows, letter case doesn't count.
"""

import sys

if sys.platform == "win32":
    from .windows.slashed import (
        abspath,
        expanduser,
        folded,
        getcwd,
        isabs,
        join,
        native,
        normpath,
        of,
        realpath,
        relpath,
    )
else:
    from os import fspath as folded
    from os import fspath as native
    from os import fspath as of
    from os import getcwd
    from os.path import abspath, expanduser, isabs, join, normpath, realpath, relpath

__all__ = [
    "abspath",
    "expanduser",
    "folded",
    "getcwd",
    "isabs",
    "join",
    "native",
    "normpath",
    "of",
    "realpath",
    "relpath",
]
