"""Keeps Python's and tsx's compile caches warm from one sandbox to the next. They are in the base.

Python's is one folder that all commands share. tsx accepts only a real folder in TMPDIR, so one of a few
is moved there for the length of a test. A command whose programs need neither sees nothing of this.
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
from ..storage.sandbox_paths import SandboxPaths
from ..system.locks import Lock
from .interpreters import invocation_of, shebang_of, without_env
from .lookup import which
from .shims import sitecustomize, skyreach_bytecode  # noqa: F401  # Imported so that they have bytecode.

_OWN_PYTHON_SETTINGS = ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX")
_STARTS_PYTHON = ("uv", "uvx")
_PACKAGE_MANAGERS = ("npm", "npx", "pnpm", "yarn")
_IS_TSX_ENTRY = re.compile(r"\d+-([0-9a-f]+|expiry)").fullmatch
_NAMES_A_SANDBOX = re.compile(rb"-[0-9]{13}[./]|/srk-[0-9a-f]{12}/").search


class Caches:
    """One sandbox's use of the caches. Any trouble with them only makes its commands slower."""

    def __init__(self, paths: SandboxPaths) -> None:
        self._paths = paths
        self._folder = f"{paths.base}/{base.CACHES}"
        self._lock = threading.Lock()
        self._lease: Lock | None = None
        self._borrowed: dict[str, set[str]] = {}  # Each of tsx's folders, and what it held.

    def warm(
        self, commands: Sequence[Sequence[str]], env: Mapping[str, str], search_path: Sequence[str]
    ) -> str | None:
        """Get ready for a command and its aliases. Return the folder for Python's bytecode, if any."""
        shebangs = [shebang_of(program) for program, *_ in commands]
        starts = [without_env(words) for words in (*commands, *shebangs) if words]
        if env.get("NODE_OPTIONS"):
            starts.append(["node", *env["NODE_OPTIONS"].replace('"', "").split()])
        wants_python = any(map(_starts_python, starts)) and not any(map(env.get, _OWN_PYTHON_SETTINGS))
        wants_tsx = not env.get("TSX_DISABLE_CACHE") and any(
            self._starts_tsx(words, search_path) for words in starts
        )
        if wants_python or wants_tsx:
            with self._lock, contextlib.suppress(OSError):
                if self._lease is None:
                    self._lease = base.hold_caches(self._paths.base)
                if wants_tsx and not self._borrowed:
                    self._borrow()
                if wants_python:
                    return f"{self._folder}/{base.PYTHON_CACHE}"
        return None

    def close(self) -> None:
        """Return tsx's folders to the shared cache, and unlock it. The processes must have ended."""
        for name, known in self._borrowed.items():
            with contextlib.suppress(OSError):
                self._give_back(name, known)
        if self._lease is not None:
            self._lease.release()

    def _starts_tsx(self, words: Sequence[str], search_path: Sequence[str]) -> bool:
        name = os.path.basename(words[0])
        if name in _PACKAGE_MANAGERS:
            return which("tsx", search_path, self._paths.repo) is not None
        return name == "tsx" or invocation_of(words).loads_tsx

    def _borrow(self) -> None:
        """Move a spare tsx cache into the sandbox's TMPDIR, or make an empty one there."""
        # The second name is that of tsx 4.23.16 and later.
        for name in (f"tsx-{os.geteuid()}", f"tsx-cache-{os.geteuid()}"):
            own = f"{self._paths.tmp}/{name}"
            self._borrowed[name] = set()
            for spare in sorted(each for each in os.listdir(self._folder) if each.startswith(f"{name}.")):
                with contextlib.suppress(OSError):  # Another test may have been faster.
                    os.rename(f"{self._folder}/{spare}", own)
                    self._borrowed[name] = set(os.listdir(own))
                    break
            # TMPDIR lists the same names whether or not an earlier test has left a cache.
            with contextlib.suppress(FileExistsError):
                os.mkdir(own, 0o700)

    def _give_back(self, name: str, known: set[str]) -> None:
        own = f"{self._paths.tmp}/{name}"
        if os.path.islink(own) or os.path.islink(self._paths.tmp):
            return
        for new in set(os.listdir(own)) - known:
            if not _is_reusable(Path(own, new)):
                os.rename(f"{own}/{new}", f"{self._paths.companion}/unshared-{new}")
        spares = (f"{self._folder}/{name}.{number}" for number in itertools.count())
        if os.listdir(own):
            os.rename(own, next(itertools.filterfalse(os.path.lexists, spares)))


def _starts_python(words: Sequence[str]) -> bool:
    return os.path.basename(words[0]) in _STARTS_PYTHON or invocation_of(words).imports_sitecustomize


def _is_reusable(entry: Path) -> bool:
    """Whether a later test can use this file: a complete entry of tsx's that names no sandbox's path."""
    if not _IS_TSX_ENTRY(entry.name) or not entry.is_file():
        return False
    if entry.name.endswith("-expiry"):
        return True
    try:
        data = read_file(entry)
        return bool(json.loads(data)) and not _NAMES_A_SANDBOX(data)
    except ValueError:
        return False
