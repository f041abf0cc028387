"""What the kit itself puts in a sandbox's home."""

import contextlib
import fnmatch
import os
import shutil
from collections.abc import Iterable, Sequence

from ..system.environ import HOME_FOLDERS
from ..system.files import is_link
from .toolchains import XDG_FOLDERS
from .unset import is_glob

_XDG_AND_PARENTS = (".local", *XDG_FOLDERS.values())
# All that the kit may make in a home, each after its parent.
KIT_FOLDERS = (*HOME_FOLDERS, *_XDG_AND_PARENTS)


class Home:
    """Makes the usual folders of one home, and remembers which it made."""

    def __init__(self, path: str, real_homes: Sequence[str]) -> None:
        self.made: list[str] = []  # The folders that are the kit's doing, each after its parent.
        self._path = path
        self._has_xdg_folders = False
        # asdf reads its default versions from $HOME, and no variable can point it elsewhere.
        for real_versions in (f"{home}/.tool-versions" for home in real_homes):
            if os.path.isfile(real_versions) and not os.path.lexists(f"{path}/.tool-versions"):
                shutil.copyfile(real_versions, f"{path}/.tool-versions")

    def make_system_folders(self) -> None:
        """Make the folders that every home on this system has, such as ``AppData``."""
        self._make_folders(HOME_FOLDERS)

    def update_xdg_folders(self, env: Iterable[str]) -> None:
        """Make the XDG folders, or remove the empty ones if these settings say ``{"XDG_*": None}``."""
        globs = [name for name in env if name.startswith("XDG_") and is_glob(name)]
        is_wanted = not any(fnmatch.filter(XDG_FOLDERS, glob) for glob in globs)
        if is_wanted and not self._has_xdg_folders:
            self._make_folders(_XDG_AND_PARENTS)
        elif self._has_xdg_folders and not is_wanted:
            self._remove_unused_folders()
        self._has_xdg_folders = is_wanted

    def _make_folders(self, names: Iterable[str]) -> None:
        for name in names:
            folder = f"{self._path}/{name}"
            with contextlib.suppress(OSError):  # A layout may have put a file in the way.
                if not self._is_behind_link(folder):
                    os.mkdir(folder)
                    self.made.append(folder)

    def _remove_unused_folders(self) -> None:
        for name in reversed(_XDG_AND_PARENTS):
            folder = f"{self._path}/{name}"
            with contextlib.suppress(OSError):  # One that holds something stays.
                if folder in self.made and not self._is_behind_link(folder):
                    os.rmdir(folder)
                    self.made.remove(folder)

    def _is_behind_link(self, folder: str) -> bool:
        """Whether the home or the folder's parent is a link, which could lead into the real home."""
        return is_link(self._path) or is_link(os.path.dirname(folder))
