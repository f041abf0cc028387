"""Takes programs off the commands' ``PATH``, for the aliases whose entry is ``None``.

No entry of ``PATH`` can hide a later one. So each folder that has such a program is replaced by a stand-in,
which leads to all of that folder's other programs.
"""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Collection
from pathlib import Path

from ..system.writing import require_executable, write_file
from ..text.display import quote

# The programs here don't look for their files beside the path by which they were started.
_SYSTEM_FOLDERS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")


class AbsentPrograms:
    """The programs that one sandbox's commands must not find."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._stand_ins: dict[tuple[str, frozenset[str]], str] = {}  # By the folder, and the names to keep.
        self.from_the_test: Collection[str] = ()  # In a kept sandbox, the names that its test took away.
        if os.path.isfile(f"{path}/names"):
            self.from_the_test = os.fsdecode(Path(path, "names").read_bytes()).split("\0")[:-1]
        self.names = list(self.from_the_test)

    def choose(self, names: list[str]) -> None:
        """Take these programs away from later commands, and from ``shell``."""
        with self._lock:
            if names != self.names:
                os.makedirs(self._path, exist_ok=True)
                Path(self._path, "names").write_bytes(b"".join(os.fsencode(name) + b"\0" for name in names))
                self.names = names

    def taken_from(self, path: str, cwd: str, listable: Callable[[str], str]) -> str:
        """Return a ``PATH`` that finds all that this one does, except the absent programs."""
        entries = []
        for entry in path.split(os.pathsep):
            folder = os.path.join(cwd, entry)
            has_one = any(os.path.isfile(os.path.join(folder, name)) for name in self.names)
            entries.append(listable(self._stand_in_for(folder)) if has_one else entry)
        return os.pathsep.join(entries)

    def close(self) -> None:
        """Remove the stand-ins. A tool that uploads a kept sandbox would follow their links."""
        for folder in self._stand_ins.values():
            shutil.rmtree(folder, ignore_errors=True)

    def _stand_in_for(self, folder: str) -> str:
        real = os.path.realpath(folder)
        others = frozenset(os.listdir(folder)).difference(self.names)
        with self._lock:
            if (real, others) not in self._stand_ins:
                stand_in = tempfile.mkdtemp(prefix="bin-", dir=self._path)
                for name in others:
                    if real in _SYSTEM_FOLDERS:
                        os.symlink(f"{real}/{name}", f"{stand_in}/{name}")
                    else:
                        _forward(f"{stand_in}/{name}", os.path.join(folder, name))
                self._stand_ins[real, others] = stand_in
            return self._stand_ins[real, others]


def _forward(path: str, program: str) -> None:
    """Make ``path`` run the program by its own path. Behind a link, a Python would lose its environment."""
    if os.path.isfile(program) and os.access(program, os.X_OK):
        write_file(path, os.fsencode(f'#!/bin/sh\nexec {quote(program)} "$@"\n'), 0o755)
        require_executable(path)
    else:
        os.symlink(program, path)  # A shell's `source` also searches PATH.
