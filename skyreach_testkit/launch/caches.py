"""Keeps Python's and tsx's compile caches warm from one sandbox to the next. They are in the base.

Python's is one folder that all commands share. tsx accepts only a real folder in TMPDIR, so one of a few
is moved there for the length of a test. A command that seems to need neither sees nothing of this.
"""

import contextlib
import itertools
import json
import os
import re
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..files.reading import read_file
from ..storage import base
from ..storage.place import Place
from ..system.locks import Lock
from .shims import sitecustomize, skyreach_bytecode  # noqa: F401  # Imported so that they have bytecode.

_USES_PYTHON = re.compile(r"(?<![\w.-])((python|pypy)[\d.]*|uvx?)(?![\w./-]| -\w*[IES])").search
_USES_TSX = re.compile(r"(?<![\w.-])(tsx|npm|npx|pnpm|yarn)(?![\w.-])").search
_OWN_PYTHON_SETTINGS = ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX")


class Caches:
    """One sandbox's use of the caches. Any trouble with them only makes its commands slower."""

    def __init__(self, place: Place) -> None:
        self._place, self._folder = place, f"{place.base}/{base.CACHES}"
        self._lock = threading.Lock()
        self._lease: Lock | None = None
        self._first_lines: dict[str, str] = {}
        self._borrowed: dict[str, set[str]] = {}  # Each of tsx's folders, and what it held.

    def warm(self, words: Sequence[str], programs: Sequence[str], env: Mapping[str, str]) -> str | None:
        """Get ready for a command. Return the folder for Python's bytecode, if it should have one."""
        text = " ".join([*words, *map(self._first_line, programs), env.get("NODE_OPTIONS", "")])
        wants_python = _USES_PYTHON(text) and not any(map(env.get, _OWN_PYTHON_SETTINGS))
        wants_tsx = _USES_TSX(text) and not env.get("TSX_DISABLE_CACHE")
        if wants_python or wants_tsx:
            with self._lock, contextlib.suppress(OSError):
                self._lease = self._lease or base.hold_caches(self._place.base)
                if wants_tsx and not self._borrowed:
                    self._borrow()
                return f"{self._folder}/{base.PYTHON_CACHE}" if wants_python else None
        return None

    def close(self) -> None:
        """Follows the end of the sandbox's processes."""
        for name, known in self._borrowed.items():
            with contextlib.suppress(OSError):
                self._give_back(name, known)
        if self._lease is not None:
            self._lease.release()

    def _first_line(self, program: str) -> str:
        """A script names its interpreter there, or on the next line if that has a long path."""
        if program not in self._first_lines:
            self._first_lines[program] = ""
            with contextlib.suppress(OSError), open(program, "rb", buffering=0) as file:
                if (head := file.read(512)).startswith(b"#!"):
                    self._first_lines[program] = os.fsdecode(b" ".join(head.split(b"\n")[:2]))
        return self._first_lines[program]

    def _borrow(self) -> None:
        # The second name is that of tsx 4.23.16 and later.
        for name in (f"tsx-{os.geteuid()}", f"tsx-cache-{os.geteuid()}"):
            own, self._borrowed[name] = f"{self._place.tmp}/{name}", set()
            for spare in sorted(each for each in os.listdir(self._folder) if each.startswith(f"{name}.")):
                with contextlib.suppress(OSError):  # Another test may have been faster.
                    os.rename(f"{self._folder}/{spare}", own)
                    self._borrowed[name] = set(os.listdir(own))
                    break

    def _give_back(self, name: str, known: set[str]) -> None:
        own = f"{self._place.tmp}/{name}"
        if os.path.islink(own) or os.path.islink(self._place.tmp):
            return
        for new in set(os.listdir(own)) - known:
            if not self._is_reusable(Path(own, new)):
                os.rename(f"{own}/{new}", f"{self._place.companion}/unshared-{new}")
        spares = (f"{self._folder}/{name}.{number}" for number in itertools.count())
        if os.listdir(own):
            os.rename(own, next(itertools.filterfalse(os.path.lexists, spares)))

    def _is_reusable(self, entry: Path) -> bool:
        """Not if it is half written, or is about a file whose path no later test will have."""
        try:
            data = read_file(entry) if entry.is_file() else b""
            is_whole = entry.name.endswith("-expiry") or json.loads(data)
        except ValueError:
            return False
        return bool(is_whole) and not re.search(rb"-[0-9]{13}[./]|/srk-[0-9a-f]{12}/", data)
