"""What a command has of the machine: which variables it inherits, and which installed tools go on working.

The sections are the list of what is withheld, the selection for one sandbox, the version managers that keep
the real home, and the installations that must stay readable under isolation.
"""

import fnmatch
import functools
import glob
import os
import re
import sys
from collections.abc import Callable, Container, Iterable, Mapping, Sequence

from ..files.tree import is_within
from ..system import conventions, programs, slashed
from ..system.first_environ import current_environ, machine_environ
from ..text.arguments import is_glob
from ..text.display import sounds_secret

# The variables that a command doesn't inherit, by kind. Nor does it inherit the machine's secrets.

_UNSET = {
    # A suite run from a hook inherits GIT_DIR and its kin, which aim git at the real repository.
    "git": "GIT_*",
    "colour": """
        *FORCE_COLOR* *COLOR_FORCE CLICOLOR COLORTERM COLORFGBG PY_COLORS PYTHON_COLORS CARGO_TERM_COLOR
        TTY_COMPATIBLE TTY_INTERACTIVE FORCE_HYPERLINK GH_FORCE_TTY npm_config_color NPM_CONFIG_COLOR
        *NO_COLOR NOCOLOR NODE_DISABLE_COLORS ANSI_COLORS_DISABLED
    """,
    "which terminal the developer has": """
        TERM_PROGRAM* TERMINAL_EMULATOR VTE_VERSION KONSOLE_VERSION WT_SESSION ITERM_SESSION_ID
        KITTY_WINDOW_ID WEZTERM_PANE INSIDE_EMACS COLUMNS LINES
    """,
    "how a tool draws": """
        FZF_DEFAULT_* SKIM_DEFAULT_* LESS LESSOPEN LESSCLOSE LESSCHARSET LESSEDIT LESSKEY* LESS_* MORE
        MANOPT MANWIDTH BAT_OPTS BAT_PAGING BAT_STYLE BAT_THEME* DELTA_FEATURES GLAMOUR_STYLE VIMINIT EXINIT
        LS_COLORS LSCOLORS EZA_COLORS GCC_COLORS JQ_COLORS GREP_COLOR GREP_COLORS GREP_OPTIONS
        TIME_STYLE QUOTING_STYLE BLOCK_SIZE BLOCKSIZE TERMINAL_WIDTH
    """,
    "language and encoding": "LC_* LANGUAGE PYTHONIOENCODING PYTHONUTF8",
    # A tool prefers its own variable to the pinned PAGER and EDITOR.
    "pagers, editors and prompts": """
        *PAGER VISUAL *_EDITOR HGEDITOR CVSEDITOR FCEDIT *_ASKPASS SSH_ASKPASS_REQUIRE
    """,
    "ways back into the real home": """
        XDG_* GNUPGHOME PYTHONSTARTUP UV_CACHE_DIR PIP_CACHE_DIR npm_config_cache
    """,
    # An exported function would beat a stub.
    "the state of the shell, or the make, that started the suite": """
        BASH_* BASHOPTS SHELLOPTS POSIXLY_CORRECT ZDOTDIR FPATH CDPATH OLDPWD IFS GLOBIGNORE SHLVL PS[0-4]
        PROMPT_COMMAND HISTFILE MAKEFLAGS MFLAGS MAKELEVEL
    """,
    "agents' sockets, which isolation can't close": """
        *_AUTH_SOCK SSH_AGENT_PID GPG_AGENT_INFO GPG_TTY GNOME_KEYRING_* DBUS_SESSION_BUS_ADDRESS
        TMUX TMUX_PANE STY EMACS_SOCKET_NAME EMACS_SERVER_FILE NVIM NVIM_LISTEN_ADDRESS WATCHMAN_SOCK
        ZELLIJ ZELLIJ_SESSION_NAME ZELLIJ_SOCKET_DIR KITTY_LISTEN_ON WEZTERM_UNIX_SOCKET VSCODE_IPC_HOOK_CLI
        SWAYSOCK I3SOCK DBUS_STARTER_ADDRESS
    """,
    # Ink 5 takes any CI_ variable for a marker, so GitLab's CI_JOB_TOKEN has to go with the rest.
    "markers of CI services": """
        CI CI_* CONTINUOUS_INTEGRATION BUILD_ID BUILD_NUMBER RUN_ID
        AC_APPCIRCLE AGOLA_GIT_REF APPCENTER_BUILD_ID APPVEYOR bamboo_planKey bamboo_buildKey
        BITBUCKET_BUILD_NUMBER BITBUCKET_COMMIT BITRISE_IO BUDDY_WORKSPACE_ID BUILDKITE CF_BUILD_ID CF_PAGES
        CIRCLECI CIRRUS_CI CM_BUILD_ID CODEBUILD_BUILD_ARN CODEBUILD_BUILD_ID CODEBUILD_CI DRONE EARTHLY_CI
        EAS_BUILD FORGEJO_ACTIONS GERRIT_PROJECT GITEA_ACTIONS GITHUB_ACTIONS GITLAB_CI GO_PIPELINE_LABEL
        HARNESS_BUILD_ID HEROKU_TEST_RUN_ID HUDSON_URL JENKINS_HOME JENKINS_URL NETLIFY NOW_BUILDER
        PROW_JOB_ID RENDER SCREWDRIVER SEMAPHORE TEAMCITY_VERSION TF_BUILD TRAVIS VELA VERCEL WORKERS_CI
    """,
    "what says which job this is": """
        GITHUB_ACTION GITHUB_ACTION_* GITHUB_ACTOR GITHUB_BASE_REF GITHUB_EVENT_NAME GITHUB_HEAD_REF
        GITHUB_JOB GITHUB_REF GITHUB_REF_* GITHUB_REPOSITORY GITHUB_RUN_* GITHUB_SHA GITHUB_WORKFLOW
    """,
    "a job's files": """
        GITHUB_ENV GITHUB_EVENT_PATH GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY
        GITHUB_WORKSPACE RUNNER_TEMP RUNNER_WORKSPACE FORGEJO_ENV FORGEJO_OUTPUT FORGEJO_PATH
        FORGEJO_STEP_SUMMARY GITLAB_ENV BUILDKITE_ENV_FILE BUILDKITE_ENV_JSON_FILE CIRRUS_ENV CM_ENV
        DRONE_OUTPUT DRONE_CARD_PATH BUILDER_OUTPUT AGENT_TEMPDIRECTORY BUILD_ARTIFACTSTAGINGDIRECTORY
        TEAMCITY_BUILD_PROPERTIES_FILE WORKSPACE_TMP
    """,
    "markers of coding agents, and their files": """
        AGENT AI_AGENT ANTIGRAVITY_AGENT AUGMENT_AGENT CLAUDECODE CLAUDE_CODE CLAUDE_CODE_ENTRYPOINT
        CLAUDE_CODE_IS_COWORK CLAUDE_CODE_SESSION_ID CLAUDE_ENV_FILE CLAUDE_PROJECT_DIR CLINE_ACTIVE
        CODEX_CI CODEX_SANDBOX* CODEX_THREAD_ID COPILOT_CLI CURSOR_AGENT CURSOR_TRACE_ID GEMINI_CLI
        GOOSE_TERMINAL OPENCODE OPENCODE_CLIENT QWEN_CODE
    """,
    "the echo, and the clock, cache and aliases of a sandbox that this suite itself runs in": """
        SOURCE_DATE_EPOCH SKYREACH_CLOCK SKYREACH_BYTECODE SKYREACH_BUILDS SKYREACH_ALIAS_* SKYREACH_ECHO
    """,
}
# These describe git's installation, not a repository or a person.
_KEPT = ("GIT_EXEC_PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH")
# `npm test` exports the developer's whole configuration. These parts locate software or certificates.
_IS_FROM_NPM = functools.partial(
    re.match,
    conventions.canonical(r"INIT_CWD|npm_(?!config_(ca|cafile|nodedir|node_gyp|prefix)$|.*execpath$)"),
)

# Each of these names a profile in a tool's configuration. Beside it is the variable that locates that.
PROFILES = {
    "AWS_PROFILE": "AWS_CONFIG_FILE",
    "AWS_DEFAULT_PROFILE": "AWS_CONFIG_FILE",
    "DOCKER_CONTEXT": "DOCKER_CONFIG",
    "BUILDX_BUILDER": "DOCKER_CONFIG",
    "CONTAINER_CONNECTION": "CONTAINERS_CONF",
    "CLOUDSDK_ACTIVE_CONFIG_NAME": "CLOUDSDK_CONFIG",
    "HELM_KUBECONTEXT": "KUBECONFIG",
    "KUBE_CTX": "KUBECONFIG",
    "PGSERVICE": "PGSERVICEFILE",
    "DATABRICKS_CONFIG_PROFILE": "DATABRICKS_CONFIG_FILE",
    "OCI_CLI_PROFILE": "OCI_CLI_CONFIG_FILE",
    "OS_CLOUD": "OS_CLIENT_CONFIG_FILE",
}


# Plain names stay out of the pattern, since each suite pays for compiling that.
_NAMES = {name for names in _UNSET.values() for name in conventions.canonical(names).split()}


@functools.cache
def _globs() -> re.Pattern[str]:
    return re.compile("|".join(fnmatch.translate(name) for name in _NAMES if is_glob(name)))


@functools.lru_cache(maxsize=4096)
def is_unset(name: str, is_under_npm: bool) -> bool:
    if name in _KEPT:
        return False
    if is_under_npm and _IS_FROM_NPM(name):
        return True
    return name in _NAMES or _globs().match(name) is not None


def is_machines_secret(name: str, value: str) -> bool:
    """Tell whether only its secret-sounding name keeps this variable from commands."""
    return sounds_secret(name) and machine_environ().get(name) == value and not is_unset(name, False)


# These name a tool's configuration, credentials or history, wherever the developer keeps them.
_NAMES_CONFIG = functools.partial(
    re.fullmatch,
    r"(?i:npm_config_(user|global)config)|YARN_RC_FILENAME|(PIP|UV|AWS|TF_CLI)_CONFIG_FILE|KUBECONFIG|ENV"
    r"|(DOCKER|CLOUDSDK)_CONFIG|(GH|AZURE|JUPYTER|POETRY)_CONFIG_DIR|(RIPGREP|BAT)_CONFIG_PATH|HGRCPATH"
    r"|(INPUT|NET|WGET|PSQL|CONDA|SCREEN|PYLINT)RC|AWS_SHARED_CREDENTIALS_FILE|PG(PASS|SERVICE)FILE"
    r"|CURL_HOME|IPYTHONDIR|PASSWORD_STORE_DIR|GOOGLE_APPLICATION_CREDENTIALS",
)
# These do if they lead into the real home.
_MAY_NAME_CONFIG = functools.partial(
    re.match,
    r"(?!.*(PKG_CONFIG|CERT|SSL|COVERAGE|PYCACHE))"
    r".*(CONF|RC(_?(FILE|PATH))?$(?<!SRC)|CREDENTIALS|HISTORY|HISTFILE|CACHE(_?(DIR|HOME|FOLDER))?$)",
    flags=re.IGNORECASE,
)


def _may_be_config(name: str) -> bool:
    return bool(_NAMES_CONFIG(name) or _MAY_NAME_CONFIG(name))


@functools.lru_cache(maxsize=4096)
def _is_ordinary(name: str, is_under_npm: bool) -> bool:
    """Tell whether a variable is inherited whatever its value, as most are."""
    return not (is_unset(name, is_under_npm) or sounds_secret(name) or _may_be_config(name))


# What one sandbox's commands inherit.

# A relative entry would mean something else in the sandbox.
_PATH_LISTS = ("PATH", "PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH")
_PATHS = ("COVERAGE_FILE", "COVERAGE_PROCESS_START", "COVERAGE_RCFILE", "PYTHONPYCACHEPREFIX")


def real_homes(environ: Mapping[str, str]) -> list[str]:
    """Return the home that the suite has and, if it has moved ``HOME``, the machine's too."""
    return list(dict.fromkeys(filter(None, [_home_in(environ), named_home(machine_environ())])))


class Inheritance:
    """What one sandbox's commands may have of this process's environment."""

    def __init__(
        self,
        environ: Mapping[str, str],
        start_folder: str,
        own_folders: Sequence[str] = (),
        listable: Callable[[str], str] = str,
    ) -> None:
        """Take the real home from ``environ``, since a test may point its own ``HOME`` elsewhere later."""
        self._homes = real_homes(environ)
        machines_tools = _toolchain_variables(machine_environ()) if len(self._homes) > 1 else {}
        self._toolchains = {**machines_tools, **_toolchain_variables(environ)}
        self._start_folder = start_folder
        self._own_folders = [
            folder for folder in own_folders if not any(is_within(home, folder) for home in self._homes)
        ]
        self._listable = listable

    def select(self, environ: Mapping[str, str], chosen: Container[str] = ()) -> dict[str, str]:
        """Return the variables that a command inherits. The test set the ``chosen`` ones, so they stay."""
        is_under_npm = conventions.canonical("npm_lifecycle_event") in environ
        env = dict(self._toolchains)
        for name, value in environ.items():
            if name in chosen:
                env[name] = value
            elif _is_ordinary(name, is_under_npm) or not self.withholds(name, value, is_under_npm):
                env.setdefault(name, value)
        for name in _PATH_LISTS:
            if env.get(name):
                env[name] = self.absolute_list(env[name])
        for name in _PATHS:
            if env.get(name):
                env[name] = self._absolute(env[name])
        return env

    def default_toolchain(self, name: str) -> str | None:
        """Return the folder in the real home that a version manager uses without this variable, if any."""
        if name not in self._toolchains:
            return None
        return next(
            filter(
                None,
                (_toolchain_variables(conventions.home_variables(home)).get(name) for home in self._homes),
            ),
            None,
        )

    def absolute_list(self, paths: str) -> str:
        """Make each entry of a list like ``PATH`` absolute."""
        entries = programs.entries_of(paths)
        return os.pathsep.join(
            [each if each[:1] == os.sep == "/" else self._listable(self._absolute(each)) for each in entries]
        )

    def withholds(self, name: str, value: str, is_under_npm: bool = False) -> bool:
        if is_unset(name, is_under_npm) or is_machines_secret(name, value):
            return True
        return _may_be_config(name) and any(self._is_personal(name, path) for path in value.split(os.pathsep))

    def lost_profiles(self, environ: Mapping[str, str], env: Mapping[str, str]) -> list[str]:
        """Return the names for a profile in a configuration that a command with this ``env`` won't read."""
        has_real_home = named_home(env) in self._homes
        return [
            name
            for name, locator in PROFILES.items()
            if env.get(locator) != environ.get(locator) or not (locator in env or has_real_home)
        ]

    def _is_personal(self, name: str, path: str) -> bool:
        """Tell whether a variable's path leads to the developer's own configuration.

        A path that the test chose doesn't count, and neither does a program, such as the one in PG_CONFIG.
        """
        path = slashed.of(path)
        if path == "~" or path.startswith("~/"):
            path = self._homes[0] + path.removeprefix("~")
        if not slashed.isabs(path) or any(is_within(path, folder) for folder in self._own_folders):
            return False
        if os.path.isfile(path) and programs.is_executable(path):
            return False
        if any(is_within(path, home) for home in self._homes):
            return True
        return _NAMES_CONFIG(name) is not None and not path.startswith(_SYSTEM_PREFIXES)

    def _absolute(self, path: str) -> str:
        if path.startswith(("/", "$")) or slashed.isabs(path):
            return path
        return os.path.normpath(os.path.join(self._start_folder, path))


# The version managers. They live in the real home, which a command's HOME no longer names.

XDG_FOLDERS = {
    "XDG_CACHE_HOME": ".cache",
    "XDG_STATE_HOME": ".local/state",
    "XDG_DATA_HOME": ".local/share",
    "XDG_CONFIG_HOME": ".config",  # Last, so that a folder which stands for several is named for this one.
}
# Each variable that tells a tool where it lives, and where the tool looks without it.
_TOOL_HOMES = {
    "RUSTUP_HOME": ("HOME", ".rustup"),
    "CARGO_HOME": ("HOME", ".cargo"),
    "PYENV_ROOT": ("HOME", ".pyenv"),
    "RBENV_ROOT": ("HOME", ".rbenv"),
    "NODENV_ROOT": ("HOME", ".nodenv"),
    "NVM_DIR": ("HOME", ".nvm"),
    "VOLTA_HOME": ("HOME", ".volta"),
    "ASDF_DATA_DIR": ("HOME", ".asdf"),
    "MISE_DATA_DIR": ("XDG_DATA_HOME", "mise"),
    "MISE_CONFIG_DIR": ("XDG_CONFIG_HOME", "mise"),
    "MISE_STATE_DIR": ("XDG_STATE_HOME", "mise"),
    "UV_PYTHON_INSTALL_DIR": ("XDG_DATA_HOME", "uv/python"),
    "COREPACK_HOME": ("XDG_CACHE_HOME", "node/corepack"),
    **conventions.TOOL_HOMES,
}
_LOCATORS = (*_TOOL_HOMES, *{parent for parent, _ in _TOOL_HOMES.values()})
# The files in those folders that hold a registry's tokens, or private keys.
_CREDENTIALS = {
    "CARGO_HOME": ("credentials.toml", "credentials"),
    "MISE_CONFIG_DIR": ("age.txt", "github_tokens.toml"),
}


def _home_in(environ: Mapping[str, str]) -> str:
    return named_home(environ) or slashed.expanduser("~")


def named_home(environ: Mapping[str, str]) -> str:
    """Return the home that these variables name, or no text if they name none."""
    for name in reversed(conventions.HOME_NAMES):
        if home := conventions.home_named_by(name, environ):
            return home
    return ""


def _toolchain_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Point each installed version manager, and Python's user site, at the real home."""
    variables = _tool_homes(environ)
    if _user_sites(environ):
        variables["PYTHONUSERBASE"] = _user_base(environ)
    return variables


def _tool_homes(environ: Mapping[str, str], variables: Container[str] = _TOOL_HOMES) -> dict[str, str]:
    """Return the folder of each installed version manager, by the variable that names it."""
    places = _places_of_tools(_home_in(environ), tuple(map(environ.get, _LOCATORS)))
    # Asked each time, since a tool may be installed at any moment. `access` is fastest for a missing one.
    return {
        name: path for name, path in places.items() if name in variables and os.access(f"{path}/", os.F_OK)
    }


@functools.lru_cache(maxsize=16)
def _places_of_tools(home: str, locators: tuple[str | None, ...]) -> dict[str, str]:
    """Return where each version manager would be, given the values of ``_LOCATORS``. This reads no file."""
    given = {name: value for name, value in zip(_LOCATORS, locators, strict=True) if value}
    xdg = {name: f"{home}/{folder}" for name, folder in XDG_FOLDERS.items()}
    parents = {**conventions.home_variables(home), **xdg, **given, "HOME": home}
    return {
        variable: given.get(variable) or slashed.native(f"{parents[parent]}/{folder}")
        for variable, (parent, folder) in _TOOL_HOMES.items()
    }


def credentials(homes: Iterable[str]) -> list[str]:
    """Return where the version managers may keep secrets: in these homes, and where the machine says."""
    return sorted(
        {
            f"{folder}/{name}"
            for environ in (machine_environ(), *({"HOME": home} for home in homes))
            for variable, folder in _tool_homes(environ, _CREDENTIALS).items()
            for name in _CREDENTIALS[variable]
        }
    )


def _user_base(environ: Mapping[str, str]) -> str:
    default = conventions.default_user_base(_home_in(environ), environ)
    return environ.get("PYTHONUSERBASE") or slashed.native(default)


def _user_sites(environ: Mapping[str, str]) -> list[str]:
    base = _user_base(environ)
    if not os.access(os.path.dirname(f"{base}/{conventions.USER_SITES.partition('*')[0]}"), os.F_OK):
        return []  # So it is on most machines, and the search would take far longer to say so.
    return glob.glob(f"{glob.escape(base)}/{conventions.USER_SITES}")


# What installed tools need to read. Isolation allows that, although it hides other parts of the real home.

SYSTEM_FOLDERS = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc",
    "/opt",
    "/proc",
    "/sys",
    "/dev",
    "/nix",
    "/gnu",
    "/snap",
    "/var/lib/snapd",
    "/var/cache/fontconfig",
    "/etc/resolv.conf",  # Often a link into /run.
)
# The distribution's programs. They don't look for their files beside the path by which they were started.
SYSTEM_PROGRAM_FOLDERS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")
_SYSTEM_PREFIXES = tuple(f"{folder}/" for folder in SYSTEM_FOLDERS)


def interpreter_and_managers() -> set[str]:
    """What this interpreter, the kit and the version managers need to read."""
    kit = os.path.dirname(os.path.dirname(__file__))
    environ, machine = current_environ(), machine_environ()
    paths = {kit, *_user_sites(environ), *_tool_homes(environ).values()}
    if _home_in(machine) != _home_in(environ):  # The suite has moved HOME, but not the tools.
        paths.update(_user_sites(machine), _tool_homes(machine).values())
    homes = _resolved_homes()
    for prefix in {sys.prefix, sys.base_prefix, sys.base_exec_prefix}:
        paths.update([f"{prefix}/bin", f"{prefix}/lib"] if _is_shared(prefix, homes) else [prefix])
    return paths


def installations(search_path: Iterable[str], programs: Iterable[str]) -> set[str]:
    """The real paths at which the programs, and the tools in these folders, are installed."""
    homes = _resolved_homes()
    paths = {path for program in programs for path in _installation_of(program, homes)}
    for folder in set(search_path):
        try:
            paths |= _installed_from(folder, os.stat(folder).st_mtime_ns, homes)
        except OSError:
            continue
    return paths


@functools.lru_cache(maxsize=256)
def _installed_from(folder: str, _changed: int, homes: frozenset[str]) -> frozenset[str]:
    """Return the installations behind one folder of ``PATH``. Its time, ``_changed``, only keys the cache."""
    real = os.path.realpath(folder)
    paths = set() if _is_shared(real, homes) else {real, _enclosing_installation(real, homes) or real}
    # The distribution's own links stay inside the system's folders, and there are thousands.
    if real not in SYSTEM_PROGRAM_FOLDERS:
        with os.scandir(real) as entries:
            for link in [entry.path for entry in entries if entry.is_symlink()]:
                paths |= _installation_of(link, homes)
    return frozenset(path for path in paths if not path.startswith(_SYSTEM_PREFIXES))


def _installation_of(program: str, homes: frozenset[str]) -> set[str]:
    """Return the paths that a program needs to read: its installation, or else just its file."""
    real = os.path.realpath(program)
    if not os.path.isfile(real) or not os.access(real, os.X_OK):
        return set()
    installation = _enclosing_installation(os.path.dirname(real), homes)
    if installation is None:
        return {real}
    if not os.path.exists(f"{installation}/pyvenv.cfg"):
        return {installation}
    # pipx and uv give each tool a virtual environment, whose interpreter lives elsewhere.
    python = os.path.realpath(f"{installation}/bin/python")
    return {installation, _enclosing_installation(os.path.dirname(python), homes) or python}


def _enclosing_installation(folder: str, homes: frozenset[str]) -> str | None:
    """Return the ``node_modules`` above a folder, or the parent of a tool's own ``bin``, or None."""
    above, modules, _ = f"{folder}/".partition("/node_modules/")
    if modules:
        return f"{above}/node_modules"
    parent, name = os.path.split(folder)
    return parent if name == "bin" and not _is_shared(parent, homes) else None


def _resolved_homes() -> frozenset[str]:
    return frozenset(map(os.path.realpath, real_homes(os.environ)))


@functools.lru_cache(maxsize=256)
def _is_shared(folder: str, homes: frozenset[str]) -> bool:
    """Tell whether a folder holds many tools: a home, its parents, or a dot folder like ~/.local."""
    parent, name = os.path.split(folder)
    return any(
        is_within(home, folder)
        or (parent == home and name.startswith("."))
        or (parent == f"{home}/.local" and name in ("share", "state", "lib"))
        for home in homes
    )
