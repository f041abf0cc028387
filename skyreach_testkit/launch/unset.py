"""The variables that a command doesn't inherit, by kind. Credentials and debug switches stay."""

import fnmatch
import functools
import re

from ..system.environ import canonical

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
    canonical(r"INIT_CWD|npm_(?!config_(ca|cafile|nodedir|node_gyp|prefix)$|.*execpath$)")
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
_NAMES = {name for names in _UNSET.values() for name in canonical(names).split()}
_MATCHES_GLOB = re.compile("|".join(fnmatch.translate(name) for name in _NAMES if is_glob(name))).match


@functools.lru_cache(maxsize=4096)
def is_unset(name: str, is_under_npm: bool) -> bool:
    if name in _KEPT:
        return False
    if is_under_npm and _IS_FROM_NPM(name):
        return True
    return name in _NAMES or _MATCHES_GLOB(name) is not None
