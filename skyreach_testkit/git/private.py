"""Runs git for the kit's own work on a new sandbox, without any of the machine's configuration."""

import os
import subprocess

from ..launch import environment
from ..launch.inheritance import Inheritance
from ..launch.lookup import find_git
from ..system.fakes import refuse_fakes
from ..system.git import NULL_DEVICE
from ..text.display import decode

_DATE = "@946684800 +0000"
_ENVIRONMENT = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": NULL_DEVICE,
    # The personal ignore and attributes files are found through these.
    "HOME": NULL_DEVICE,
    "XDG_CONFIG_HOME": NULL_DEVICE,
    "GIT_DEFAULT_HASH": "sha1",
    "GIT_DEFAULT_REF_FORMAT": "files",
    "GIT_INDEX_VERSION": "2",
    "GIT_AUTHOR_DATE": _DATE,
    "GIT_COMMITTER_DATE": _DATE,
}
_SETTINGS = (
    *("-c", "core.logAllRefUpdates=false"),
    *("-c", "pack.writeReverseIndex=false"),
    *("-c", "safe.directory=*"),  # On some mounts, new files belong to another user.
)
# Has git note the present state of each file whose content is still the staged one.
REFRESH = ("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")


class PrivateGit:
    """The project's git, ready to run in any folder of a sandbox."""

    def __init__(self, project: str, start_folder: str) -> None:
        refuse_fakes("run", "Popen")
        inherited = Inheritance(os.environ, start_folder).select(os.environ)
        self._env = {**inherited, **environment.PINNED, **_ENVIRONMENT}
        self._program = find_git(project, self._env.get("PATH", os.defpath))

    def run(self, folder: str, *args: str, stdin: bytes = b"", check: bool = True) -> bytes:
        """Return git's stdout. With ``check``, raise ``RuntimeError`` if it fails."""
        done = subprocess.run(
            [self._program, *_SETTINGS, *args], cwd=folder, env=self._env, input=stdin, capture_output=True
        )
        if check and done.returncode:
            raise RuntimeError(f"init_git failed at `git {args[0]}`:\n{decode(done.stderr).strip()}")
        return done.stdout
