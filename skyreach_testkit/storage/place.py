"""Where the parts of one sandbox are."""

import contextlib
import functools
import hashlib
import os
import tempfile
from dataclasses import dataclass

from .naming import COMPANION_SUFFIX

# A socket in TMPDIR must fit in 108 bytes; from 76, multiprocessing's doesn't.
_LONGEST_TMPDIR = 64


@dataclass(frozen=True)
class Place:
    """The paths of one sandbox: ``<base>/<suite>/<name>`` and the companion beside it."""

    base: str
    suite: str
    name: str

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
    def _real_tmp(self) -> str:
        return f"{os.path.realpath(self.suite_folder)}/{self.name}{COMPANION_SUFFIX}/tmp"

    @functools.cached_property
    def _token(self) -> str:
        """Derived from the path, so that ``clean`` needs to trust no record, and a copy has another."""
        return hashlib.sha256(os.fsencode(self._real_tmp)).hexdigest()

    @property
    def marker(self) -> str:
        """The variable that this sandbox's processes carry. A nested sandbox adds its own beside it."""
        return f"SKYREACH_SANDBOX_{self._token[:20].upper()}"

    def _links(self) -> list[str]:
        links = [f"{folder}/srk-{self._token[:12]}" for folder in (tempfile.gettempdir(), "/tmp")]
        return [
            link
            for link in dict.fromkeys(links)
            if len(os.fsencode(link)) <= _LONGEST_TMPDIR and os.pathsep not in link
        ]

    def link_tmp(self) -> str:
        """Return a short path that leads to the private temp folder."""
        for link in self._links():
            with contextlib.suppress(OSError):
                os.symlink(self._real_tmp, link)
            if self._is_ours(link):
                return link
        return self.tmp

    def unlink_tmp(self) -> None:
        for link in filter(self._is_ours, self._links()):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(link)

    def _is_ours(self, link: str) -> bool:
        try:
            return os.readlink(link) == self._real_tmp
        except OSError:
            return False
