"""What the kit gives a command in place of what the machine brought: variables, folders and git's settings.

A *pin* is a variable that the kit sets. The sections are the pins that are the same everywhere, the sandbox's
folders and the pins that name them, how a pin gives way to the test's own variables, and git's configuration.
"""

import contextlib
import functools
import hashlib
import os
import re
import subprocess
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from ..files.tree import read_file
from ..storage.paths import SandboxPaths
from ..system import conventions, files, programs, slashed
from ..system.writing import write_file
from .inheritance import XDG_FOLDERS
from .lookup import find_git

Changes: TypeAlias = dict[str, str | None]  # None unsets a variable.


def those_set(variables: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if value is not None}


# The pins that are the same in every sandbox.
#
# Whatever the kit adds does a job that the program should have done, and so can hide a bug. A pin is only for
# keeping the user safe, keeping a run from hanging, or making two machines agree.

PINNED = {
    # Machines differ in these.
    "TERM": "xterm",
    "TZ": "UTC",
    **conventions.PINS,
    "GIT_ATTR_NOSYSTEM": "1",
    # Without these, a program waits for a person.
    "PAGER": "cat",
    "EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
}


def without_colour(has_terminal: bool) -> dict[str, str]:
    """Return the pins for a caller that promises output without colour.

    Alone, FORCE_COLOR=0 would turn colour on in Python and rich. Menus ignore arrow keys on a dumb terminal.
    """
    return {"NO_COLOR": "1", "FORCE_COLOR": "0", "TERM": PINNED["TERM"] if has_terminal else "dumb"}


# The sandbox's folders, and the pins that name them.

_TEMP_NAMES = ("TMPDIR", "TMP", "TEMP")
_PLACEHOLDER = re.compile(r"\{(repo|home|project)\}")
_LONGEST_HOME_FOR_GPG = 102 - len("/./.gnupg/S.gpg-agent.browser")
# The variables for a user's folders. Those of XDG_FOLDERS are unset, as they are for most users.
USER_FOLDER_NAMES = frozenset(
    {*conventions.home_variables(""), *_TEMP_NAMES, *XDG_FOLDERS, "XDG_RUNTIME_DIR"}
)
FOLDER_NAMES = USER_FOLDER_NAMES | {"REPO_ROOT", "TEST_REPO_BASE"}
# Suites clear these to keep a program from the developer's repository and settings, as their pins do.
GUARD_NAMES = frozenset({"REPO_ROOT", "TEST_REPO_BASE", "GIT_CEILING_DIRECTORIES", "GIT_CONFIG_SYSTEM"})
# Without these, some tools find the user's own agent or server by the user's id alone.
AGENT_NAMES = frozenset({"GNUPGHOME", "TMUX_TMPDIR", "SCREENDIR", "DBUS_SESSION_BUS_ADDRESS"})


def expanded(text: str, paths: SandboxPaths, project: str) -> str:
    """Fill in ``{repo}``, ``{home}`` and ``{project}``."""
    folders = {"repo": paths.repo, "home": paths.home, "project": project}
    return _PLACEHOLDER.sub(lambda match: slashed.native(folders[match[1]]), text)


class Folders:
    """One sandbox's folders, by the paths that its commands know."""

    def __init__(self, paths: SandboxPaths, project: str, real_homes: Sequence[str]) -> None:
        """Make the missing folders. ``remove_short_paths`` removes those outside the base."""
        for folder in filter(lambda folder: not os.path.isdir(folder), (paths.home, paths.tmp)):
            os.mkdir(folder, 0o700)
        self.paths = paths
        self.project = project
        self.real_homes = real_homes
        self.expand = functools.partial(expanded, paths=paths, project=project)
        # It is on PATH before it exists, so that a program which is running already meets a later stub.
        self.stubs = f"{paths.companion}/stubs"
        # A socket's path is cut at 108 bytes. The link isn't TMPDIR itself, or `find` wouldn't enter that.
        self.short = paths.make_short_link()
        self.tmp = f"{self.short}/tmp"
        self.sockets = paths.make_socket_folder() or self.tmp
        for name in conventions.HOME_FOLDERS:
            with contextlib.suppress(OSError):  # The layout may have it, or a file in its place.
                if not files.is_link(os.path.dirname(f"{paths.home}/{name}")):  # It could lead anywhere.
                    os.mkdir(f"{paths.home}/{name}")
        # asdf reads its default versions from $HOME, and no variable can point it elsewhere.
        for real_versions in (f"{home}/.tool-versions" for home in real_homes):
            if os.path.isfile(real_versions) and not os.path.lexists(f"{paths.home}/.tool-versions"):
                import shutil  # Only now, so that other tests don't pay for it.

                shutil.copyfile(real_versions, f"{paths.home}/.tool-versions")
        with contextlib.suppress(FileExistsError):
            write_file(f"{paths.companion}/gitconfig", _git_system_config(project), 0o644)

    def pins(self) -> dict[str, str]:
        """Return the variables that keep programs in these folders."""
        return {
            "REPO_ROOT": slashed.native(self.paths.repo),
            **conventions.home_variables(self.paths.home),
            **dict.fromkeys(("XDG_RUNTIME_DIR", *_TEMP_NAMES), slashed.native(self.tmp)),
            # A suite that runs inside the sandbox can't write to the project's base.
            "TEST_REPO_BASE": slashed.native(f"{self.tmp}/repos"),
            # Git honours a ceiling only above the folder where it starts.
            "GIT_CEILING_DIRECTORIES": self.listable(self.paths.suite_folder),
            "GIT_CONFIG_SYSTEM": slashed.native(f"{self.paths.companion}/gitconfig"),
            **self._private_servers(),
        }

    def _private_servers(self) -> dict[str, str]:
        """Return the variables that give tmux, screen and D-Bus sockets of the sandbox's own."""
        user = conventions.user_id()
        variables = (
            {} if user is None else {"TMUX_TMPDIR": self.sockets, "SCREENDIR": f"{self.sockets}/screen"}
        )
        # Some clients go there when they have no address, whatever XDG_RUNTIME_DIR says.
        if variables and os.path.exists(f"/run/user/{user}/bus"):
            folder = re.sub(rb"[^\w/.-]", lambda match: b"%%%02x" % ord(match[0]), os.fsencode(self.tmp))
            variables["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={folder.decode()}/bus"
        return variables

    def gnupg_home(self, home: str, cwd: str) -> str:
        """Return a path to ``.gnupg`` in this home by which gpg gets an agent of its own.

        Spelled ``$HOME/.gnupg``, the folder is gpg's default one, whose agent is the user's in ``/run/user``.
        """
        same_home = f"{self.short}/home" if home == self.paths.home else slashed.join(cwd, home)
        if conventions.user_id() is None:
            return slashed.native(f"{same_home}/.gnupg")
        if len(os.fsencode(same_home)) > _LONGEST_HOME_FOR_GPG:
            same_home = self._link_to(same_home)
        return f"{same_home}/./.gnupg" if same_home.endswith(home) else f"{same_home}/.gnupg"

    def listable(self, folder: str) -> str:
        """Return a path to the folder that can stand in a list like PATH: a link, if its own has a colon."""
        return self._link_to(folder) if os.pathsep in folder else slashed.native(folder)

    def _link_to(self, folder: str) -> str:
        link = f"{self.short}/link-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]}"
        with contextlib.suppress(FileExistsError):
            programs.link_for_list(folder, link)
        return link


# How a pin gives way. Tools read several variables for one thing, so a pin could defeat a different variable
# that the test has set: LC_ALL beats LANG.

_LOCALE_NAMES = """
    LANG LC_ADDRESS LC_COLLATE LC_CTYPE LC_IDENTIFICATION LC_MEASUREMENT LC_MESSAGES LC_MONETARY LC_NAME
    LC_NUMERIC LC_PAPER LC_TELEPHONE LC_TIME
"""
_COLOUR_NAMES = """
    NO_COLOR FORCE_COLOR TERM COLORTERM CLICOLOR CLICOLOR_FORCE PY_COLORS PYTHON_COLORS CARGO_TERM_COLOR
    TTY_COMPATIBLE GH_FORCE_TTY
"""


class _Group(NamedTuple):
    """Variables that decide one thing, and what becomes of its pins when the test sets one of them."""

    when_set: Collection[str]
    when_unset: Collection[str]
    changes: Callable[[str | None], Mapping[str, str | None]]  # It is given the test's value.


_GROUPS = (
    _Group(_LOCALE_NAMES.split(), ["LANG"], lambda _: {"LC_ALL": None}),
    # This one matters only after without_colour.
    _Group(
        _COLOUR_NAMES.split(),
        ["NO_COLOR"],
        lambda _: {"NO_COLOR": None, "FORCE_COLOR": None, "TERM": PINNED["TERM"]},
    ),
    # Git ignores VISUAL on a dumb terminal.
    _Group(["VISUAL"], [], lambda _: {"EDITOR": None, "TERM": PINNED["TERM"]}),
    # In the reverse of the order in which Python tries them, so that the one that it would take decides.
    _Group(["TMP"], [], lambda folder: dict.fromkeys(_TEMP_NAMES, folder)),
    _Group(["TEMP"], [], lambda folder: dict.fromkeys(_TEMP_NAMES, folder)),
    _Group(["TMPDIR"], ["TMPDIR"], lambda folder: dict.fromkeys(_TEMP_NAMES, folder)),
)


def giving_way_to(chosen: Mapping[str, str | None], pins: Mapping[str, str]) -> Changes:
    """Return the changes to the pins that these variables of the test's call for."""
    changes = _following_the_home(chosen, pins)
    for group in _GROUPS:
        for name, value in chosen.items():
            if (name, value) == ("FORCE_COLOR", "0"):
                continue  # It asks for no colour, as those pins do.
            if name in (group.when_unset if value is None else group.when_set):
                changes.update(group.changes(value))
    return changes


def _following_the_home(chosen: Mapping[str, str | None], pins: Mapping[str, str]) -> Changes:
    """Return the changes by which all of the home's variables follow the one that the test has set.

    If it unsets one of Windows' names for the home, the others stay, or programs would find the real home.
    """
    changes: Changes = {}
    for name in conventions.HOME_NAMES:
        if chosen.get(name) and (home := conventions.home_named_by(name, {**pins, **chosen})):
            changes.update(conventions.home_variables(home))
    return changes


# The configuration that git gets as its system level. That is the lowest, so the program's own wins.

COMMON_GIT_CONFIG = """\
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


def _git_system_config(project: str) -> bytes:
    text = COMMON_GIT_CONFIG + _FORMATS + conventions.GIT_CONFIG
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
    paths = [
        os.environ.get("GIT_CONFIG_GLOBAL") or f"{home}/.gitconfig",
        os.environ.get("GIT_CONFIG_SYSTEM") or "/etc/gitconfig",
        f"{config_home}/git/config",
    ]
    sources = os.environ.get("GIT_CONFIG_PARAMETERS", "")
    if os.environ.get("GIT_CONFIG_COUNT"):
        sources += str({name: value for name, value in os.environ.items() if "GIT_CONFIG" in name})
    for path in filter(os.path.isfile, paths):
        with contextlib.suppress(OSError):
            sources += os.fsdecode(read_file(path))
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
