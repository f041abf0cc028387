"""Thin layers over the operating system and the interpreter. Start with ``posix/slashed.py``.

Where systems differ, ``posix/`` and ``windows/`` each have a file of the same name with the same names in it,
and the one in ``posix/`` says what those are for. This file picks the system, as ``os`` picks ``os.path``. So
write ``from ..system import files``, and then ``files.is_link(...)``. Nothing above this folder asks which
system it runs on.
"""

import sys

if sys.platform == "win32":
    from .windows import clocks, conventions, files, pipes, processes, programs, removal, slashed
else:
    from .posix import clocks, conventions, files, pipes, processes, programs, removal, slashed

__all__ = ["clocks", "conventions", "files", "pipes", "processes", "programs", "removal", "slashed"]
