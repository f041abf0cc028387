"""Keeps the compile caches of Python, Go and tsx warm from one sandbox to the next. They are in the base.

Python and Go each have one folder that all commands share. tsx accepts only a real folder in TMPDIR, so one
of a few is moved there for the length of a test. A command whose programs need none sees nothing of this.
"""

import contextlib
import functools
import itertools
import json
import os
import re
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..files.tree import is_within, read_file
from ..storage import base
from ..storage.paths import SandboxPaths
from ..system import conventions, files, programs, slashed
from .layers import Variables
from .lookup import invocation_of, shebang_of, which, without_env
from .pins import FOLDER_NAMES
from .shims import sitecustomize, skyreach_bytecode  # noqa: F401  # Imported so that they have bytecode.

_PLACES_GO_CACHE = {"GOCACHE", "HOME", "XDG_CACHE_HOME", *FOLDER_NAMES & {"LOCALAPPDATA"}}
_STARTS_PYTHON = ("uv", "uvx")
_PACKAGE_MANAGERS = ("npm", "npx", "pnpm", "yarn")
_IS_TSX_ENTRY = functools.partial(re.fullmatch, r"\d+-([0-9a-f]+|expiry)")
_NAMES_A_SANDBOX = functools.partial(re.search, rb"-[0-9]{13}[./]|/srk-[0-9a-f]{12}/")


def go_cache_in(base_folder: str) -> str:
    return f"{base_folder}/{base.CACHES}/go"


class Caches:
    """One sandbox's use of the caches. Any trouble with them only makes its commands slower."""

    def __init__(self, paths: SandboxPaths) -> None:
        self._paths = paths
        self._folder = f"{paths.base}/{base.CACHES}"
        # Under PYTHONPYCACHEPREFIX, the bytecode of the sandbox's own modules. It goes with the sandbox.
        self._own_bytecode = f"{self._folder}/{base.PYTHON_CACHE}/{paths.name}.own"
        self._lock = threading.Lock()
        self._lease: files.Lock | None = None
        self._borrowed: dict[str, set[str]] = {}  # Each of tsx's folders, and what it held.

    def folder(self) -> str | None:
        """Return the folder of the caches if it can be used, and keep ``clean`` out of it until ``close``."""
        with self._lock, contextlib.suppress(OSError):
            self._lease = self._lease or base.hold_caches(self._paths.base)
        return self._folder if self._lease else None

    def warm(
        self, commands: Sequence[Sequence[str]], variables: Variables, search_path: Sequence[str]
    ) -> str | None:
        """Get ready for a command and its aliases. Add Go's variables, and return Python's folder if any."""
        env = variables.env
        shebangs = [shebang_of(program) for program, *_ in commands]
        starts = [without_env(words) for words in (*commands, *shebangs) if words]
        if env.get("NODE_OPTIONS"):
            starts.append(["node", *env["NODE_OPTIONS"].replace('"', "").split()])
        wants_python = any(map(_starts_python, starts)) and self._may_share_bytecode(env)
        wants_tsx = not env.get("TSX_DISABLE_CACHE") and any(
            self._starts_tsx(words, search_path) for words in starts
        )
        wants_go = _PLACES_GO_CACHE.isdisjoint(variables.chosen) and any(
            programs.name_of(program) == "go" for program, *_ in starts
        )
        if (wants_python or wants_tsx or wants_go) and self.folder():
            with self._lock, contextlib.suppress(OSError):
                if wants_tsx and not self._borrowed:
                    self._borrow()
                if wants_go:
                    self._share_go_cache(env)
                if wants_python:
                    if env.get("PYTHONPYCACHEPREFIX"):
                        os.makedirs(self._own_bytecode, exist_ok=True)
                    return f"{self._folder}/{base.PYTHON_CACHE}"
        return None

    def _share_go_cache(self, env: dict[str, str]) -> None:
        folder = go_cache_in(self._paths.base)
        os.makedirs(folder, exist_ok=True)
        if not files.is_link(folder):
            env["GOCACHE"] = slashed.native(folder)
            # The cache also holds the results of `go test`, which another sandbox must not get. Go reuses one
            # only under the same GODEBUG, and ignores a setting there that it doesn't know.
            env["GODEBUG"] = ",".join(filter(None, (env.get("GODEBUG"), f"skyreach={self._paths.name}")))

    def close(self) -> None:
        """Return tsx's folders to the shared cache, and unlock it. The processes must have ended."""
        for name, known in self._borrowed.items():
            with contextlib.suppress(OSError):
                self._give_back(name, known)
        if self._lease is not None:
            with contextlib.suppress(OSError):
                os.rename(self._own_bytecode, f"{self._paths.companion}/own-bytecode")
            self._lease.release()

    def _may_share_bytecode(self, env: Mapping[str, str]) -> bool:
        """Tell whether these settings leave a use for the cache. A prefix in the sandbox is one itself."""
        if env.get("PYTHONDONTWRITEBYTECODE"):
            return False
        if not env.get("PYTHONPYCACHEPREFIX"):
            return True
        prefix = slashed.join(self._paths.repo, env["PYTHONPYCACHEPREFIX"])
        own_folders = (self._paths.repo, self._paths.companion)
        return not any(is_within(prefix, folder, follow_links=True) for folder in own_folders)

    def _starts_tsx(self, words: Sequence[str], search_path: Sequence[str]) -> bool:
        if conventions.user_id() is None:
            return False  # Then tsx names its folder otherwise, and each sandbox starts with an empty one.
        name = os.path.basename(words[0])
        if name in _PACKAGE_MANAGERS:
            return which("tsx", search_path, self._paths.repo) is not None
        return name == "tsx" or invocation_of(words).loads_tsx

    def _borrow(self) -> None:
        """Move a spare tsx cache into the sandbox's TMPDIR, or make an empty one there."""
        # The second name is that of tsx 4.23.16 and later.
        user = conventions.user_id(effective=True)
        for name in (f"tsx-{user}", f"tsx-cache-{user}"):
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
    return programs.name_of(words[0]) in _STARTS_PYTHON or invocation_of(words).imports_sitecustomize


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
