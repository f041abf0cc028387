"""What the kit itself puts in a sandbox's home."""

import contextlib
import fnmatch
import os
import shutil
from collections.abc import Iterable, Sequence

from .toolchains import XDG_FOLDERS
from .unset import is_glob


class Home:
    """Makes the XDG folders of one home, and remembers which it made."""

    def __init__(self, path: str, real_homes: Sequence[str]) -> None:
        self.made: list[str] = []  # The folders that are the kit's doing, each after its parent.
        self._path = path
        self._has_xdg_folders = False
        # asdf reads its default versions from $HOME, and no variable can point it elsewhere.
        for real_versions in (f"{home}/.tool-versions" for home in real_homes):
            if os.path.isfile(real_versions) and not os.path.lexists(f"{path}/.tool-versions"):
                shutil.copyfile(real_versions, f"{path}/.tool-versions")

    def update_xdg_folders(self, env: Iterable[str]) -> None:
        """Make the XDG folders, or remove the empty ones if these settings say ``{"XDG_*": None}``."""
        globs = [name for name in env if name.startswith("XDG_") and is_glob(name)]
        is_wanted = not any(fnmatch.filter(XDG_FOLDERS, glob) for glob in globs)
        if is_wanted and not self._has_xdg_folders:
            self._make_folders()
        elif self._has_xdg_folders and not is_wanted:
            self._remove_unused_folders()
        self._has_xdg_folders = is_wanted

    def _make_folders(self) -> None:
        for name in (".local", *XDG_FOLDERS.values()):
            folder = f"{self._path}/{name}"
            with contextlib.suppress(OSError):  # A layout may have put a file in the way.
                if not self._is_behind_link(folder):
                    os.mkdir(folder)
                    self.made.append(folder)

    def _remove_unused_folders(self) -> None:
        for folder in reversed(self.made.copy()):
            with contextlib.suppress(OSError):  # One that holds something stays.
                if not self._is_behind_link(folder):
                    os.rmdir(folder)
                    self.made.remove(folder)

    def _is_behind_link(self, folder: str) -> bool:
        """Whether the home or the folder's parent is a symlink, which could lead into the real home."""
        return os.path.islink(self._path) or os.path.islink(os.path.dirname(folder))
