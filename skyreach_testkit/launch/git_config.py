"""The configuration that git gets as its system level, the lowest, so that the program's own wins."""

import contextlib
import functools
import os
import subprocess
import sys
from pathlib import Path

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
# Apple's git reads its bundled configuration in any case, and that names the keychain.
_NO_KEYCHAIN = "[credential]\n\thelper =\n"


def system_config(project: str) -> bytes:
    text = COMMON + _FORMATS + _NO_KEYCHAIN * (sys.platform == "darwin")
    for folder in _safe_directories(project):
        escaped = folder.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        text += f'[safe]\n\tdirectory = "{escaped}"\n'
    return os.fsencode(text)


def _safe_directories(project: str) -> list[str]:
    """The one setting of the developer's that is kept: in a container, git refuses checkouts without it."""
    home, get = os.path.expanduser("~"), os.environ.get
    files = [get("GIT_CONFIG_GLOBAL") or f"{home}/.gitconfig", get("GIT_CONFIG_SYSTEM") or "/etc/gitconfig"]
    sources = get("GIT_CONFIG_PARAMETERS", "")
    sources += get("GIT_CONFIG_COUNT", "") and str({k: v for k, v in os.environ.items() if "GIT_CONFIG" in k})
    for file in (*files, f"{get('XDG_CONFIG_HOME') or f'{home}/.config'}/git/config"):
        with contextlib.suppress(OSError):
            sources += os.fsdecode(Path(file).read_bytes())
    may_have_some = "safe" in sources.lower() or "include" in sources.lower()
    return _ask_git(project, home + sources) if may_have_some else []


@functools.lru_cache(maxsize=8)
def _ask_git(project: str, _sources: str) -> list[str]:
    env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith("GIT_CONFIG_")}
    with contextlib.suppress(OSError):
        git = find_git(project, env.get("PATH", os.defpath))
        args = [git, "config", "--null", "--type=path", "--get-all", "safe.directory"]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(args, cwd="/", env=env, **streams) as process:  # type: ignore[call-overload]
            return os.fsdecode(process.communicate()[0]).split("\0")[:-1]
    return []
