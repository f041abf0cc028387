"""Where the parts of one sandbox are."""

import contextlib
import functools
import hashlib
import os
import stat
import tempfile
from dataclasses import dataclass

from ..system import files, slashed
from . import legacy
from .naming import COMPANION_SUFFIX

# A socket in TMPDIR must fit in 108 bytes; from 76, multiprocessing's doesn't.
_LONGEST_TMPDIR = 64
SHARED_MEMORY = "/dev/shm"


@dataclass(frozen=True)
class SandboxPaths:
    """The paths of one sandbox: ``<base>/<suite>/<name>`` and the companion beside it."""

    base: str
    suite: str
    name: str

    @property
    def parts(self) -> tuple[str, str, str]:
        """The arguments with which another process can make an equal object."""
        return self.base, self.suite, self.name

    @property
    def suite_folder(self) -> str:
        return f"{self.base.rstrip('/')}/{self.suite}"

    @property
    def repo(self) -> str:
        return f"{self.suite_folder}/{self.name}"

    @property
    def companion(self) -> str:
        return self.repo + COMPANION_SUFFIX

    @property
    def home(self) -> str:
        return f"{self.companion}/home"

    @property
    def tmp(self) -> str:
        return f"{self.companion}/tmp"

    @property
    def created_ms(self) -> int:
        return int(self.name[-13:])

    @functools.cached_property
    def _real_companion(self) -> str:
        return f"{slashed.realpath(self.suite_folder)}/{self.name}{COMPANION_SUFFIX}"

    @functools.cached_property
    def _token(self) -> str:
        """Return a hash that identifies the sandbox.

        It comes from the path, so that ``clean`` needs to trust no record, and a copy has another.
        """
        return hashlib.sha256(os.fsencode(f"{self._real_companion}/tmp")).hexdigest()

    @property
    def marker(self) -> str:
        """The variable that this sandbox's processes carry. A nested sandbox adds its own beside it."""
        return f"SKYREACH_SANDBOX_{self._token[:20].upper()}"

    @property
    def short_name(self) -> str:
        return f"srk-{self._token[:12]}"

    def make_short_link(self) -> str:
        """Return a short path that leads to the companion."""
        for link in self._links():
            with contextlib.suppress(OSError):
                os.symlink(self._real_companion, link)
            if _target(link) == self._real_companion:
                return link
        return self.companion

    def own_links(self) -> list[str]:
        """Return the short links that exist and lead to this sandbox."""
        targets = (self._real_companion, legacy.short_link_target(self._real_companion))
        return [link for link in self._links() if _target(link) in targets]

    def make_socket_folder(self) -> str | None:
        """Make a folder with a short real path if the temp folder's is too long: tmux resolves links."""
        if files.HAS_SOCKET_FILES and len(os.fsencode(f"{self._real_companion}/tmp")) > _LONGEST_TMPDIR:
            with contextlib.suppress(OSError):
                os.mkdir(f"{SHARED_MEMORY}/{self.short_name}", 0o700)
        return self.own_socket_folder()

    def own_socket_folder(self) -> str | None:
        if not files.HAS_SOCKET_FILES:
            return None
        folder = f"{SHARED_MEMORY}/{self.short_name}"
        with contextlib.suppress(OSError):
            status = os.lstat(folder)
            if stat.S_ISDIR(status.st_mode) and files.is_own(status):
                return folder
        return None

    def _links(self) -> list[str]:
        """Return the paths that the short link may have, best first."""
        if not files.HAS_SOCKET_FILES:
            return []
        links = [f"{folder}/{self.short_name}" for folder in dict.fromkeys((tempfile.gettempdir(), "/tmp"))]
        return [
            each for each in links if len(os.fsencode(f"{each}/tmp")) <= _LONGEST_TMPDIR and ":" not in each
        ]


def _target(link: str) -> str | None:
    try:
        return os.readlink(link)
    except OSError:
        return None
