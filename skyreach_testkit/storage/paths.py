"""Where the parts of one sandbox are, and how its folders get their names."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import stat
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field

from ..system import conventions, files, slashed
from ..system.first_environ import machine_environ
from ..system.windows_paths import is_device

# A socket in TMPDIR must fit in 108 bytes; from 76, multiprocessing's doesn't.
_LONGEST_TMPDIR = 64
SHARED_MEMORY = "/dev/shm"


@dataclass(unsafe_hash=True)
class SandboxPaths:
    """The paths of one sandbox: ``<base>/<suite>/<name>`` and the companion beside it. Never change one."""

    base: str
    suite: str
    name: str
    # For an open sandbox: where the test has moved the home to, if it has. ``home`` stays the kit's.
    moved_home: Callable[[], str] = field(default=str, compare=False, repr=False)

    def __post_init__(self) -> None:
        self.parts = (self.base, self.suite, self.name)  # With these, another process can make an equal one.
        self.suite_folder = f"{self.base.rstrip('/')}/{self.suite}"
        self.repo = f"{self.suite_folder}/{self.name}"
        self.companion = self.repo + COMPANION_SUFFIX
        self.home = f"{self.companion}/home"
        self.tmp = f"{self.companion}/tmp"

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

    @functools.cached_property
    def marker(self) -> str:
        """The variable that this sandbox's processes carry. A nested sandbox adds its own beside it."""
        return f"SKYREACH_SANDBOX_{self._token[:20].upper()}"

    @functools.cached_property
    def short_name(self) -> str:
        return f"srk-{self._token[:12]}"

    def make_short_link(self) -> str:
        """Return a short path that leads to the companion."""
        for link in self._links:
            with contextlib.suppress(OSError):
                os.symlink(self._real_companion, link)
            if _target(link) == self._real_companion:
                return link
        return self.companion

    def own_links(self) -> list[str]:
        """Return the short links that exist and lead to this sandbox."""
        targets = (self._real_companion, f"{self._real_companion}/tmp")  # Version 0.1 linked to the second.
        return [link for link in self._links if _target(link) in targets]

    @functools.cached_property
    def _socket_folder(self) -> str:
        if os.access(SHARED_MEMORY, os.W_OK):
            return f"{SHARED_MEMORY}/{self.short_name}"
        # The short link may have the plain name.
        return f"{os.path.realpath('/tmp')}/sockets-{self.short_name}"

    def make_socket_folder(self) -> str | None:
        """Make a folder with a short real path if the temp folder's is too long: tmux resolves links."""
        if files.HAS_SOCKET_FILES and len(os.fsencode(f"{self._real_companion}/tmp")) > _LONGEST_TMPDIR:
            with contextlib.suppress(OSError):
                os.mkdir(self._socket_folder, 0o700)
        return self.own_socket_folder()

    def own_socket_folder(self) -> str | None:
        """Return the socket folder, if it exists and is this user's."""
        with contextlib.suppress(OSError):
            status = os.lstat(self._socket_folder)
            if stat.S_ISDIR(status.st_mode) and status.st_uid == conventions.user_id(effective=True):
                return self._socket_folder
        return None

    @functools.cached_property
    def _links(self) -> list[str]:
        """Return the paths that the short link may have, best first."""
        if not files.HAS_SOCKET_FILES:
            return []
        links = [f"{folder}/{self.short_name}" for folder in dict.fromkeys((machines_temp_folder(), "/tmp"))]
        return [
            each for each in links if len(os.fsencode(f"{each}/tmp")) <= _LONGEST_TMPDIR and ":" not in each
        ]


def machines_temp_folder() -> str:
    """Return where short links go. Unlike ``tempfile``, this remembers no folder that a test has named."""
    folder = machine_environ().get("TMPDIR", "")
    return os.path.normpath(folder) if os.path.isabs(folder) else "/tmp"


def _target(link: str) -> str | None:
    try:
        return os.readlink(link)
    except OSError:
        return None


# Naming: folder names that are legal everywhere and keep every path short.

# Windows stops at 260, and programs add paths of their own.
PATH_LIMIT = 180
COMPANION_SUFFIX = ".kit"
BUILDS = "builds"  # The suite of what build_once makes.
REPO_NAME = re.compile(r"[a-z0-9][a-z0-9._-]*-([0-9]{13})")

_STAMP = len("-1758158762762")
_LONGEST_SUITE = 40
_LONGEST_SLUG = 60
# Room for the "-2" that a suite gets when a stranger has its name.
SPARE = 2


def fit(base: str, suite: str, title: str, deepest: int) -> tuple[str, str] | None:
    """Return the suite folder's name and the start of the repo's, or None if not one letter of each fits.

    ``deepest`` is the most that any path adds to the repo's.
    """
    suite = _slug(suite, "[^a-z0-9.]+")[:_LONGEST_SUITE] or "suite"
    slug = _slug(title, "[^a-z0-9]+")[:_LONGEST_SLUG] or "test"
    room = PATH_LIMIT - 1 - len(f"{base}//") - SPARE - _STAMP - deepest
    if room < 2:
        return None
    suite = suite[: max(room // 3, room - len(slug), 1)].rstrip("-.")
    if is_device(suite):
        suite = suite[:2] + "_" + suite[3:]
    return suite, slug[: room - len(suite)].rstrip("-")


def _slug(text: str, unwanted: str) -> str:
    """Return the text in lower case, without accents or ``test_``, and with hyphens for ``unwanted``."""
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.sub(unwanted, "-", unaccented.casefold().removeprefix("test_")).strip("-.")
