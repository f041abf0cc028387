"""Which of the suite's variables a command inherits, and with what values."""

from __future__ import annotations

import fnmatch
import functools
import os
import re
from collections.abc import Callable, Container, Mapping, Sequence

from ..files.tree import is_within
from ..system import conventions, programs, slashed
from .toolchains import SYSTEM_PREFIXES, home_in, named_home, toolchain_variables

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


class Inheritance:
    """What one sandbox's commands may have of this process's environment."""

    def __init__(
        self,
        at_opening: Mapping[str, str],
        start_folder: str,
        own_folders: Sequence[str] = (),
        listable: Callable[[str], str] = str,
        machine: Mapping[str, str] | None = None,
    ) -> None:
        """Take the real home from ``at_opening``, since a test may point its own ``HOME`` elsewhere later.

        If the suite had done so already, the ``machine``'s home is a real one too.
        """
        self._home = home_in(at_opening)
        self.homes = [self._home]
        self._toolchains = toolchain_variables(at_opening)
        if machine and named_home(machine) not in ("", self._home):
            self.homes.append(named_home(machine))
            self._toolchains = {**toolchain_variables(machine), **self._toolchains}
        self._start_folder = start_folder
        self._own_folders = [
            folder for folder in own_folders if not any(is_within(home, folder) for home in self.homes)
        ]
        self._listable = listable

    def select(self, environ: Mapping[str, str], chosen: Container[str] = ()) -> dict[str, str]:
        """Return the variables that a command inherits. The test set the ``chosen`` ones, so they stay."""
        is_under_npm = conventions.canonical("npm_lifecycle_event") in environ
        env = dict(self._toolchains)
        for name, value in environ.items():
            if name in chosen or (name not in env and not self.withholds(name, value, is_under_npm)):
                env[name] = value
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
                None, (toolchain_variables(conventions.home_variables(home)).get(name) for home in self.homes)
            ),
            None,
        )

    def absolute_list(self, paths: str) -> str:
        """Make each entry of a list like ``PATH`` absolute."""
        return os.pathsep.join(self._listable(self._absolute(entry)) for entry in programs.entries_of(paths))

    def withholds(self, name: str, value: str, is_under_npm: bool = False) -> bool:
        if is_unset(name, is_under_npm):
            return True
        return _may_be_config(name) and any(self._is_personal(name, path) for path in value.split(os.pathsep))

    def lost_profiles(self, environ: Mapping[str, str], env: Mapping[str, str]) -> list[str]:
        """The variables in a command's ``env`` that name a profile in a configuration that it won't read."""
        lost = []
        for name, locator in PROFILES.items():
            is_same_file = env.get(locator) == environ.get(locator)
            if locator not in env and named_home(env) not in self.homes:
                is_same_file = False
            if name in env and not is_same_file:
                lost.append(name)
        return lost

    def _is_personal(self, name: str, path: str) -> bool:
        """Tell whether a variable's path leads to the developer's own configuration.

        A path that the test chose doesn't count, and neither does a program, such as the one in PG_CONFIG.
        """
        path = slashed.of(path)
        if path == "~" or path.startswith("~/"):
            path = self._home + path.removeprefix("~")
        if not slashed.isabs(path) or any(is_within(path, folder) for folder in self._own_folders):
            return False
        if os.path.isfile(path) and programs.is_executable(path):
            return False
        if any(is_within(path, home) for home in self.homes):
            return True
        return _NAMES_CONFIG(name) is not None and not path.startswith(SYSTEM_PREFIXES)

    def _absolute(self, path: str) -> str:
        if path.startswith(("/", "$")) or slashed.isabs(path):
            return path
        return os.path.normpath(os.path.join(self._start_folder, path))


@functools.lru_cache(maxsize=4096)
def _may_be_config(name: str) -> bool:
    return bool(_NAMES_CONFIG(name) or _MAY_NAME_CONFIG(name))


# The variables that a command doesn't inherit, by kind. Credentials and debug switches stay.

_UNSET = {
    # A suite run from a hook inherits GIT_DIR and its kin, which aim git at the real repository.
    "git": "GIT_*",
    "colour": """
        *FORCE_COLOR* *COLOR_FORCE CLICOLOR COLORTERM COLORFGBG PY_COLORS PYTHON_COLORS CARGO_TERM_COLOR
        TTY_COMPATIBLE TTY_INTERACTIVE FORCE_HYPERLINK GH_FORCE_TTY npm_config_color NPM_CONFIG_COLOR
    """,
    "which terminal the developer has": """
        TERM_PROGRAM* TERMINAL_EMULATOR VTE_VERSION KONSOLE_VERSION WT_SESSION ITERM_SESSION_ID
        KITTY_WINDOW_ID WEZTERM_PANE INSIDE_EMACS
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
_IS_FROM_NPM = re.compile(
    conventions.canonical(r"INIT_CWD|npm_(?!config_(ca|cafile|nodedir|node_gyp|prefix)$|.*execpath$)")
).match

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


def is_glob(name: str) -> bool:
    return "*" in name or "?" in name or "[" in name


# Plain names stay out of the pattern, since each suite pays for compiling that.
_NAMES = {name for names in _UNSET.values() for name in conventions.canonical(names).split()}
_MATCHES_GLOB = re.compile("|".join(fnmatch.translate(name) for name in _NAMES if is_glob(name))).match


@functools.lru_cache(maxsize=4096)
def is_unset(name: str, is_under_npm: bool) -> bool:
    if name in _KEPT:
        return False
    if is_under_npm and _IS_FROM_NPM(name):
        return True
    return name in _NAMES or _MATCHES_GLOB(name) is not None
