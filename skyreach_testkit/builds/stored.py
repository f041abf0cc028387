"""A finished build on disk: the list of the sandboxes that used it, and its removal once they are gone.

The list is a file, since the process that removes a build may be another worker, or the watcher.
"""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from ..storage import base
from ..storage.removal import remove
from ..storage.sandbox_paths import SandboxPaths
from ..system import files
from ..system.locks import Lock

_USERS = "users"  # In the companion. Each repo's path ends with a NUL.


def bytecode_folder(build: SandboxPaths) -> str:
    return f"{build.base}/{base.CACHES}/{base.PYTHON_CACHE}/{build.name}"


def note_user(build: SandboxPaths, user: SandboxPaths) -> None:
    files.append(f"{build.companion}/{_USERS}", os.fsencode(user.repo) + b"\0")


def remove_unneeded(builds: Iterable[SandboxPaths]) -> None:
    """Remove each of these builds that no process holds, and that no remaining sandbox has used."""
    left = list(builds)
    # One build may be the last user of another, so go round until nothing more can be removed.
    while len(staying := [build for build in left if not _remove_if_unneeded(build)]) < len(left):
        left = staying


def _remove_if_unneeded(build: SandboxPaths) -> bool:
    """Return whether the build was removed."""
    with contextlib.suppress(OSError), Lock(build.companion, wait=False) as lease:
        if lease.held is not False and not any(map(os.path.lexists, _users(build))):
            with contextlib.suppress(OSError):
                os.rename(bytecode_folder(build), f"{build.companion}/bytecode")
            return not remove(build)
    return False


def _users(build: SandboxPaths) -> list[bytes]:
    try:
        return Path(build.companion, _USERS).read_bytes().split(b"\0")[:-1]
    except FileNotFoundError:
        return []
