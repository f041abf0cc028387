"""What a program inherits, and what is pinned so that it meets the same world on every machine."""

import fnmatch
import os
import re
from collections.abc import Callable, Mapping
from typing import TypeAlias

from ..text.arguments import StrPath, as_word
from .toolchains import toolchain_variables

Overrides: TypeAlias = Mapping[str, StrPath | None]

PINNED = {
    # FORCE_COLOR=0 alone turns colour on in Python 3.13 and rich; all three together turn it off.
    "FORCE_COLOR": "0",
    "NO_COLOR": "1",
    "TERM": "dumb",
    "TZ": "UTC",
    "LANG": "C.UTF-8",
    "LC_ALL": "C.UTF-8",
    "PAGER": "cat",
    "EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ATTR_NOSYSTEM": "1",
}

_UNSET = (
    # A suite run from a hook inherits GIT_DIR and its kin, which aim git at the real repository.
    "GIT_*",
    # Colour
    *("*FORCE_COLOR*", "*COLOR_FORCE", "CLICOLOR", "COLORTERM", "PY_COLORS", "PYTHON_COLORS"),
    *("CARGO_TERM_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE", "FORCE_HYPERLINK", "GH_FORCE_TTY"),
    *("TERM_PROGRAM*", "npm_config_color", "NPM_CONFIG_COLOR"),
    # Language and encoding
    *("LC_*", "LANGUAGE", "PYTHONIOENCODING", "PYTHONUTF8"),
    # Pagers, editors and prompts
    *("*PAGER", "VISUAL", "*_ASKPASS", "SSH_ASKPASS_REQUIRE"),
    # Ways back into the real home
    *("XDG_*", "GNUPGHOME", "BASH_ENV", "ZDOTDIR", "CDPATH", "OLDPWD", "HISTFILE", "PYTHONSTARTUP"),
    *("UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache"),
    # Agents' sockets, which isolation can't close
    *("*_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "GPG_TTY", "GNOME_KEYRING_*"),
    *("DBUS_SESSION_BUS_ADDRESS", "TMUX", "TMUX_PANE", "STY"),
    # The clock of a sandbox that this suite itself runs in
    *("SOURCE_DATE_EPOCH", "SKYREACH_CLOCK"),
)
_IS_UNSET = re.compile("|".join(map(fnmatch.translate, _UNSET))).match
# These describe git's installation, not a repository or a person.
_KEPT = ("GIT_EXEC_PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH")
# A relative entry would mean something else in the sandbox.
_PATH_LISTS = ("PATH", "PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH")
_PATHS = ("COVERAGE_FILE", "COVERAGE_PROCESS_START", "COVERAGE_RCFILE", "PYTHONPYCACHEPREFIX")

# Given to git as its system level, the lowest, so that whatever the program configures wins.
GIT_CONFIG = """\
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


def inherited(start_folder: str, listable: Callable[[str], str] = str) -> dict[str, str]:
    """The part of this process's environment that a program may have."""
    env = {name: value for name, value in os.environ.items() if name in _KEPT or not _IS_UNSET(name)}
    for name in _PATH_LISTS:
        if env.get(name):
            entries = env[name].split(os.pathsep)
            env[name] = os.pathsep.join([listable(_absolute(entry, start_folder)) for entry in entries])
    for name in _PATHS:
        if env.get(name):
            env[name] = _absolute(env[name], start_folder)
    return {**env, **toolchain_variables()}


def _absolute(path: str, start_folder: str) -> str:
    return path if path.startswith(("/", "$")) else os.path.normpath(os.path.join(start_folder, path))


def private_folders(repo: str, home: str, tmp: str) -> dict[str, str]:
    return {
        "REPO_ROOT": repo,
        "HOME": home,
        "XDG_CONFIG_HOME": f"{home}/.config",
        "XDG_CACHE_HOME": f"{home}/.cache",
        "XDG_DATA_HOME": f"{home}/.local/share",
        "XDG_STATE_HOME": f"{home}/.local/state",
        "XDG_RUNTIME_DIR": tmp,
        "TMPDIR": tmp,
        "TMP": tmp,
        "TEMP": tmp,
        # A suite that runs inside the sandbox can't write to the project's base.
        "TEST_REPO_BASE": f"{tmp}/repos",
    }


def checked_overrides(env: Overrides) -> dict[str, str | None]:
    if not isinstance(env, Mapping):
        raise TypeError(f"env must be a mapping of names to values, not a {type(env).__name__}")
    for name, value in env.items():
        if not isinstance(name, str) or not name or "=" in name:
            raise ValueError(f"env has the name {name!r}: a name is a non-empty string without '='")
        if value is not None and _is_glob(name):
            raise ValueError(f"env gives a value to the glob {name!r}: a glob can only unset, with None")
    return {name: None if value is None else as_word(value, f"env[{name!r}]") for name, value in env.items()}


def layered(
    parent: dict[str, str], pinned: dict[str, str], overrides: Mapping[str, str | None]
) -> dict[str, str]:
    """Stack the three. A glob removes only what came from the parent."""
    for glob in filter(_is_glob, overrides):
        parent = {name: value for name, value in parent.items() if not fnmatch.fnmatchcase(name, glob)}
    env = {**parent, **pinned}
    for name, value in overrides.items():
        if value is None:
            env.pop(name, None)
        else:
            env[name] = value
    return env


def _is_glob(name: str) -> bool:
    return "*" in name or "?" in name or "[" in name
