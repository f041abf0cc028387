"""What the kit itself puts in a sandbox's home."""

from __future__ import annotations

import contextlib
import fnmatch
import functools
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Container, Iterable, Sequence
from pathlib import Path

from ..system import conventions, files, programs, slashed
from .inheritance import is_glob
from .lookup import find_git, which
from .toolchains import XDG_FOLDERS

_XDG_AND_PARENTS = (".local", *XDG_FOLDERS.values())
# All that the kit may make in a home, each after its parent.
KIT_FOLDERS = (*conventions.HOME_FOLDERS, *_XDG_AND_PARENTS)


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
        self._make_folders(conventions.HOME_FOLDERS)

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
        return files.is_link(self._path) or files.is_link(os.path.dirname(folder))


# The configuration that git gets as its system level, the lowest, so that the program's own wins.

COMMON = """\
[user]
\tname = Test Author
\temail = test@example.invalid
[init]
\tdefaultBranch = main
[gc]
\tauto = 0
[maintenance]
\tauto = false
"""
# The same as the first commit's, or a push between the two would fail.
_FORMATS = "[init]\n\tdefaultObjectFormat = sha1\n\tdefaultRefFormat = files\n"


def system_config(project: str) -> bytes:
    text = COMMON + _FORMATS + conventions.GIT_CONFIG
    for folder in _safe_directories(project):
        escaped = folder.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        text += f'[safe]\n\tdirectory = "{escaped}"\n'
    return os.fsencode(text)


def _safe_directories(project: str) -> list[str]:
    """Return the developer's ``safe.directory`` values, the one git setting that commands inherit.

    In a container, git refuses checkouts without it.
    """
    home = os.environ.get("HOME") or os.path.expanduser("~")  # On Windows only git prefers HOME.
    config_home = os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
    files = [
        os.environ.get("GIT_CONFIG_GLOBAL") or f"{home}/.gitconfig",
        os.environ.get("GIT_CONFIG_SYSTEM") or "/etc/gitconfig",
        f"{config_home}/git/config",
    ]
    sources = os.environ.get("GIT_CONFIG_PARAMETERS", "")
    if os.environ.get("GIT_CONFIG_COUNT"):
        sources += str({name: value for name, value in os.environ.items() if "GIT_CONFIG" in name})
    for file in files:
        with contextlib.suppress(OSError):
            sources += os.fsdecode(Path(file).read_bytes())
    may_have_some = "safe" in sources.lower() or "include" in sources.lower()
    return _ask_git(project, home + sources) if may_have_some else []


@functools.lru_cache(maxsize=8)
def _ask_git(project: str, _sources: str) -> list[str]:
    """Ask git for ``safe.directory``. ``_sources`` only keys the cache, so a changed config is reread."""
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG_")
    }
    with contextlib.suppress(OSError):
        git = find_git(project, env.get("PATH", programs.DEFAULT_PATH))
        args = [git, "config", "--null", "--type=path", "--get-all", "safe.directory"]
        with subprocess.Popen(
            args,
            cwd="/",
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            printed, _ = process.communicate()
        return os.fsdecode(printed).split("\0")[:-1]
    return []


# Keeps commands from the user's own agents and servers, which some tools find by the user's id alone.
#
# Most follow XDG_RUNTIME_DIR or TMPDIR, which are private, or a variable that unset.py withholds.
# The others are here. On a system without such ids, only gpg needs a variable.

AGENT_NAMES = frozenset({"GNUPGHOME", "TMUX_TMPDIR", "SCREENDIR", "DBUS_SESSION_BUS_ADDRESS"})
_CONNECT_AGENT = "gpg-connect-agent"
_SCRIPT_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "gnupg")
_LONGEST_HOME_FOR_GPG = 102 - len("/./.gnupg/S.gpg-agent.browser")


def private_servers(sockets: str, runtime_folder: str) -> dict[str, str]:
    """Return the variables that give tmux, screen and D-Bus sockets of the sandbox's own."""
    user = conventions.user_id()
    if user is None:
        return {}
    variables = {"TMUX_TMPDIR": sockets, "SCREENDIR": f"{sockets}/screen"}
    # Some clients go there when they have no address, whatever XDG_RUNTIME_DIR says.
    if os.path.exists(f"/run/user/{user}/bus"):
        folder = re.sub(rb"[^\w/.-]", lambda match: b"%%%02x" % ord(match[0]), os.fsencode(runtime_folder))
        variables["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={folder.decode()}/bus"
    return variables


def gnupg_home(home: str, same_home: str, link_to: Callable[[str], str]) -> str:
    """Return a path to ``.gnupg`` in the home by which gpg gets an agent of its own.

    Spelled ``$HOME/.gnupg``, the folder is gpg's default one, whose agent is the user's in ``/run/user``.
    ``same_home`` is an absolute path to the home, and ``link_to`` makes a short one.
    """
    if conventions.user_id() is None:
        return slashed.native(f"{same_home}/.gnupg")
    if len(os.fsencode(same_home)) > _LONGEST_HOME_FOR_GPG:
        same_home = link_to(same_home)
    return f"{same_home}/./.gnupg" if same_home.endswith(home) else f"{same_home}/.gnupg"


def connect_agent_folder(path: str, cwd: str, absent: Container[str]) -> str | None:
    """Return the folder of the script that stands in front of ``gpg-connect-agent``, if ``PATH`` has that."""
    if conventions.user_id() is None or _CONNECT_AGENT in absent:
        return None
    if which(_CONNECT_AGENT, path.split(os.pathsep), cwd) is None:
        return None
    return _SCRIPT_FOLDER
