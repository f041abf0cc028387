"""What this system offers, and what its programs expect of their variables, their home and git."""

import os
import sys
from collections.abc import Mapping
from typing import Any

assert sys.platform != "win32"

_IS_MACOS = sys.platform == "darwin"
# macOS has C.UTF-8 from version 15.
_LOCALE = "en_US.UTF-8" if _IS_MACOS and not os.path.isdir("/usr/share/locale/C.UTF-8") else "C.UTF-8"

SYSTEM = "macOS" if _IS_MACOS else sys.platform.capitalize()
# The features of ``features.py`` that this system doesn't have.
LACKING: tuple[str, ...] = ()

# The variables that make programs print UTF-8.
PINS = {"LANG": _LOCALE, "LC_ALL": _LOCALE}
# Those without which programs don't work, so that no test can take them away.
REQUIRED_NAMES: tuple[str, ...] = ()
# Those that say where the home is. Of two that are set, the later decides.
HOME_NAMES: tuple[str, ...] = ("HOME",)
# The folders that every home has, each after its parent.
HOME_FOLDERS: tuple[str, ...] = ()
# The version managers that live elsewhere than the XDG rules say: a variable, and a folder below it.
TOOL_HOMES: dict[str, tuple[str, str]] = {}
# A glob for Python's user sites, from the user base.
USER_SITES = "lib/python*/site-packages"
# The variable that places xcrun's cache, if there is one. Apple's git, make and python3 start through xcrun,
# which is slow without that cache, and would look for it in each new TMPDIR.
XCRUN_CACHE = "xcrun_db" if _IS_MACOS and os.path.exists("/usr/bin/xcrun") else ""
# Apple's git reads its bundled configuration in any case, and that names the keychain.
GIT_CONFIG = "[credential]\n\thelper =\n" if _IS_MACOS else ""
# Whether git's index holds the numbers that os.lstat gives.
INDEX_HOLDS_LSTAT = True
# What the kit adds to the configuration of a repository that it makes.
REPOSITORY_CONFIG = ""
# A dict whose keys compare as the names of variables do.
Variables = dict[str, Any]


def canonical(name: str) -> str:
    """Return a variable's name as ``os.environ`` spells it."""
    return name


def home_variables(home: str) -> dict[str, str]:
    """Return the variables that make this folder the home."""
    # Apple's Foundation, and so each Swift program, asks the password database in place of HOME.
    return dict.fromkeys(("HOME", "CFFIXED_USER_HOME") if _IS_MACOS else ("HOME",), home)


def home_named_by(name: str, variables: Mapping[str, str | None]) -> str:
    """Return the home according to one of ``HOME_NAMES``, or no text if that is unset."""
    return variables.get(name) or ""


def default_user_base(home: str, environ: Mapping[str, str]) -> str:
    """Return the folder that Python takes without ``PYTHONUSERBASE``."""
    if _IS_MACOS and vars(sys).get("_framework"):
        return f"{home}/Library/Python/{sys.version_info.major}.{sys.version_info.minor}"
    return f"{home}/.local"


def user_id(*, effective: bool = False) -> int | None:
    """Return the number by which tools name this user's sockets and caches, if the system has one."""
    return os.geteuid() if effective else os.getuid()
