"""What a program inherits, and what is pinned so that it meets the same world on every machine."""

import fnmatch
import functools
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from ..text.arguments import StrPath, as_word
from .toolchains import SYSTEM_PREFIXES, XDG_FOLDERS, toolchain_variables

Overrides: TypeAlias = Mapping[str, StrPath | None]

_LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"  # macOS 13 has no C.UTF-8.
PINNED = {
    # FORCE_COLOR=0 alone turns colour on in Python 3.13 and rich; all three together turn it off.
    "FORCE_COLOR": "0",
    "NO_COLOR": "1",
    "TERM": "dumb",
    "TZ": "UTC",
    "LANG": _LOCALE,
    "LC_ALL": _LOCALE,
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
    *("XDG_*", "GNUPGHOME", "PYTHONSTARTUP", "UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache"),
    # The state of the shell, or the make, that started the suite. An exported function would beat a stub.
    *("BASH_*", "BASHOPTS", "SHELLOPTS", "POSIXLY_CORRECT", "ZDOTDIR", "FPATH", "CDPATH", "OLDPWD", "IFS"),
    *("GLOBIGNORE", "SHLVL", "PS[0-4]", "PROMPT_COMMAND", "HISTFILE", "MAKEFLAGS", "MFLAGS", "MAKELEVEL"),
    # Agents' sockets, which isolation can't close
    *("*_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "GPG_TTY", "GNOME_KEYRING_*"),
    *("DBUS_SESSION_BUS_ADDRESS", "TMUX", "TMUX_PANE", "STY"),
    # The clock and the cache of a sandbox that this suite itself runs in
    *("SOURCE_DATE_EPOCH", "SKYREACH_CLOCK", "SKYREACH_BYTECODE"),
)
_IS_UNSET = re.compile("|".join(map(fnmatch.translate, _UNSET))).match
# These describe git's installation, not a repository or a person.
_KEPT = ("GIT_EXEC_PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH")
# `npm test` exports the developer's whole configuration. These parts locate software or certificates.
_IS_FROM_NPM = re.compile(r"INIT_CWD|npm_(?!config_(ca|cafile|nodedir|node_gyp|prefix)$|.*execpath$)").match
# These name a tool's configuration, credentials or history, wherever the developer keeps them.
_NAMES_CONFIG = re.compile(
    r"(?i:npm_config_(user|global)config)|YARN_RC_FILENAME|(PIP|UV|AWS|TF_CLI)_CONFIG_FILE|KUBECONFIG|ENV"
    r"|(DOCKER|CLOUDSDK)_CONFIG|(GH|AZURE|JUPYTER|POETRY)_CONFIG_DIR|(RIPGREP|BAT)_CONFIG_PATH|HGRCPATH"
    r"|(INPUT|NET|WGET|PSQL|CONDA|SCREEN|PYLINT)RC|AWS_SHARED_CREDENTIALS_FILE|PG(PASS|SERVICE)FILE"
    r"|CURL_HOME|IPYTHONDIR|PASSWORD_STORE_DIR|GOOGLE_APPLICATION_CREDENTIALS"
).fullmatch
# These do if they lead into the real home.
_MAY_NAME_CONFIG = re.compile(
    r"(?!.*(PKG_CONFIG|CERT|SSL|COVERAGE|PYCACHE))"
    r".*(CONF|RC(_?(FILE|PATH))?$(?<!SRC)|CREDENTIALS|HISTORY|HISTFILE|CACHE(_?(DIR|HOME|FOLDER))?$)",
    re.IGNORECASE,
).match
# A relative entry would mean something else in the sandbox.
_PATH_LISTS = ("PATH", "PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH")
_PATHS = ("COVERAGE_FILE", "COVERAGE_PROCESS_START", "COVERAGE_RCFILE", "PYTHONPYCACHEPREFIX")


def inherited(
    start_folder: str, own: Sequence[str] = (), listable: Callable[[str], str] = str
) -> dict[str, str]:
    """The part of this process's environment that a program may have. ``own`` are the test's folders."""
    is_under_npm = "npm_lifecycle_event" in os.environ
    env = {
        name: value
        for name, value in os.environ.items()
        if not _is_unset(name, is_under_npm) and not (_may_be_config(name) and _is_personal(name, value, own))
    }
    for name in _PATH_LISTS:
        if env.get(name):
            entries = env[name].split(os.pathsep)
            env[name] = os.pathsep.join([listable(_absolute(entry, start_folder)) for entry in entries])
    for name in _PATHS:
        if env.get(name):
            env[name] = _absolute(env[name], start_folder)
    return {**env, **toolchain_variables()}


@functools.lru_cache(maxsize=4096)
def _is_unset(name: str, is_under_npm: bool) -> bool:
    return name not in _KEPT and bool(_IS_UNSET(name) or (is_under_npm and _IS_FROM_NPM(name)))


@functools.lru_cache(maxsize=4096)
def _may_be_config(name: str) -> bool:
    return bool(_NAMES_CONFIG(name) or _MAY_NAME_CONFIG(name))


def _is_personal(name: str, value: str, own: Sequence[str]) -> bool:
    """A path that the test chose stays, and so does a program, such as the one in PG_CONFIG."""
    home = os.path.expanduser("~").rstrip("/") + "/"
    chosen = tuple(f"{folder}/" for folder in own if not home.startswith(f"{folder.rstrip('/')}/"))
    return any(
        not f"{path}/".startswith(chosen)
        and not (os.path.isfile(path) and os.access(path, os.X_OK))
        and (f"{path}/".startswith(home) or (_NAMES_CONFIG(name) and not path.startswith(SYSTEM_PREFIXES)))
        for path in map(os.path.expanduser, value.split(os.pathsep))
        if path.startswith("/")
    )


def _absolute(path: str, start_folder: str) -> str:
    return path if path.startswith(("/", "$")) else os.path.normpath(os.path.join(start_folder, path))


def private_folders(repo: str, home: str, tmp: str) -> dict[str, str]:
    return {
        "REPO_ROOT": repo,
        "HOME": home,
        **{name: f"{home}/{folder}" for name, folder in XDG_FOLDERS.items()},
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
