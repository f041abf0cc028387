"""How this system names, finds and starts programs, and how its shell spells a command."""

import errno
import os
from collections.abc import Mapping

from ...text.display import quote

# Where a program is looked for if PATH is unset.
DEFAULT_PATH = os.defpath
# The cure for a file that is no program. The place of the entry goes between the braces.
NOT_EXECUTABLE = (
    "Run chmod +x on it, or put its interpreter first in {}. On a noexec mount, no file is executable"
)
# The likely cause of each error from starting a program. A missing interpreter looks like a missing script.
START_FAILURES = {
    errno.ENOENT: "the interpreter on its #! line doesn't exist (CRLF line ends have this effect)",
    errno.ENOEXEC: "it is no program for this machine and has no #! line; name its interpreter first",
    errno.EACCES: "if it or its interpreter is under a deny_read path, name that in allow_read",
}


# Makes a link that can stand in a list like ``PATH``, for a folder whose own path can't.
link_for_list = os.symlink
# Gives the name by which a program is known, such as ``node``, from its path.
name_of = os.path.basename


def entries_of(path: str) -> list[str]:
    """Split a list like ``PATH``. An empty entry stands for the working directory."""
    return path.split(os.pathsep)


def file_names(word: str, env: Mapping[str, str]) -> list[str]:
    """Return the names that the file of this program may have, best first."""
    return [word]


def is_executable(path: str) -> bool:
    return os.access(path, os.X_OK)


def python_folders() -> list[str]:
    """Return the folders of this Python and of the programs that are installed with it."""
    import sysconfig  # Only now, so that other tests don't pay for it.

    return [sysconfig.get_path("scripts")]


def popen_args(argv: list[str], cwd: str) -> list[str] | str:
    """Return what ``subprocess`` needs in order to start the program with exactly these arguments."""
    return argv


# Commands for the user to paste

pasteable = quote


def in_folder(folder: str, command: str) -> str:
    """Return what runs the command in another folder. A second line is indented by two spaces."""
    return f"(cd {quote(folder)} && {command})"


def run_with(variable: str, value: str, command: str) -> str:
    """Return the end of a sentence that tells the user to run the command with a variable set."""
    return f"run: {variable}={value} {command}"


def python_command(python: str, args: list[str], import_root: str | None) -> str:
    """Return a command that runs Python with these arguments, and lets it import from that folder."""
    command = quote(python, *args)
    if not import_root:
        return command
    # The user's own entries may be how the app, or the kit, is found.
    return f'PYTHONPATH={quote(import_root)}"${{PYTHONPATH:+:$PYTHONPATH}}" {command}'
