"""What Windows offers, and what its programs expect of their variables, their home and git."""

import ntpath
from collections.abc import Mapping
from typing import Any

from . import slashed

SYSTEM = "Windows"
LACKING: tuple[str, ...] = ("terminals", "stubs", "aliases", "transcripts", "shell")

# Python ignores the locale's variables here, and would write to a pipe in the machine's code page.
PINS = {"LANG": "C.UTF-8", "LC_ALL": "C.UTF-8", "PYTHONUTF8": "1"}
# Sockets and random numbers need it, so Node doesn't even start without it.
REQUIRED_NAMES: tuple[str, ...] = ("SYSTEMROOT",)
HOME_NAMES: tuple[str, ...] = ("HOMEDRIVE", "HOMEPATH", "HOME", "USERPROFILE")
HOME_FOLDERS: tuple[str, ...] = ("AppData", "AppData/Roaming", "AppData/Local")
TOOL_HOMES = {
    "VOLTA_HOME": ("LOCALAPPDATA", "Volta"),
    "MISE_DATA_DIR": ("LOCALAPPDATA", "mise"),
    "COREPACK_HOME": ("LOCALAPPDATA", "node/corepack"),
    "UV_PYTHON_INSTALL_DIR": ("APPDATA", "uv/python"),
}
USER_SITES = "Python*/site-packages"
XCRUN_CACHE = ""
GIT_CONFIG = ""
INDEX_HOLDS_LSTAT = False  # Git for Windows has its own idea of most of those numbers.
# The installer of Git for Windows turns this on for the machine, and a checkout would then change the files.
REPOSITORY_CONFIG = "[core]\n\tautocrlf = false\n"


def canonical(name: str) -> str:
    """Return a variable's name as ``os.environ`` spells it. Windows ignores its case."""
    return name.upper()


def home_variables(home: str) -> dict[str, str]:
    """Return the variables that make this folder the home. Git and other ported tools read ``HOME``."""
    folder = slashed.native(home)
    drive, path = ntpath.splitdrive(folder)
    return {
        "HOME": folder,
        "USERPROFILE": folder,
        "HOMEDRIVE": drive,
        "HOMEPATH": path,
        "APPDATA": ntpath.join(folder, "AppData", "Roaming"),
        "LOCALAPPDATA": ntpath.join(folder, "AppData", "Local"),
    }


def home_named_by(name: str, variables: Mapping[str, str | None]) -> str:
    """Return the home according to one of ``HOME_NAMES``, or no text if that is unset."""
    if name in ("HOMEDRIVE", "HOMEPATH"):
        path = variables.get("HOMEPATH")
        return slashed.of((variables.get("HOMEDRIVE") or "") + path) if path else ""
    return slashed.of(variables.get(name) or "")


def default_user_base(home: str, environ: Mapping[str, str]) -> str:
    """Return the folder that Python takes without ``PYTHONUSERBASE``."""
    return slashed.join(environ.get("APPDATA") or home, "Python")


def user_id(*, effective: bool = False) -> int | None:
    """Return None: users have no number here, and tools have no sockets that are named by one."""
    return None


class Variables(dict[str, Any]):
    """A dict that holds each name in upper case, and finds it in any."""

    def __getitem__(self, name: str) -> Any:
        return super().__getitem__(_key(name))

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(_key(name), value)

    def __delitem__(self, name: str) -> None:
        super().__delitem__(_key(name))

    def __contains__(self, name: object) -> bool:
        return super().__contains__(_key(name))

    def __ior__(self, other: Any) -> Any:  # type: ignore[misc]
        self.update(other)
        return self

    def get(self, name: str, default: Any = None, /) -> Any:
        return super().get(_key(name), default)

    def pop(self, name: str, /, *default: Any) -> Any:
        return super().pop(_key(name), *default)

    def setdefault(self, name: str, default: Any = None, /) -> Any:
        return super().setdefault(_key(name), default)

    def update(self, other: Any = (), /, **more: Any) -> None:
        for name, value in dict(other, **more).items():
            self[name] = value


def _key(name: Any) -> Any:
    """Return the key for a name. One that is no string is reported when a command starts."""
    return canonical(name) if isinstance(name, str) else name
