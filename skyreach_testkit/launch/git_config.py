"""The configuration that git gets as its system level, the lowest, so that the program's own wins."""

import contextlib
import functools
import os
import subprocess
from pathlib import Path

from ..system.environ import GIT_CONFIG
from ..system.programs import DEFAULT_PATH
from .lookup import find_git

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
    text = COMMON + _FORMATS + GIT_CONFIG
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
        git = find_git(project, env.get("PATH", DEFAULT_PATH))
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
