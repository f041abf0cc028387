"""The names of ``system/programs.py`` for Windows. ``posix/programs.py`` says what each constant is for."""

import errno
import ntpath
import sys
import sysconfig
from collections.abc import Mapping

from . import batch, slashed

DEFAULT_PATH = ""  # Python's own default starts with the working directory.
NOT_EXECUTABLE = "Windows starts only .exe, .com, .cmd and .bat files: put its interpreter first in {}"
START_FAILURES = {errno.ENOEXEC: "it is no program for this machine; name its interpreter first"}

# PATHEXT also has endings like .js, which only the desktop can open, with whatever the user has chosen.
_STARTABLE = (".com", ".exe", *batch.ENDINGS)


def entries_of(path: str) -> list[str]:
    """Split a list like ``PATH``. An entry may be in quotes, and an empty one stands for nothing."""
    return [entry for entry in path.replace('"', "").split(";") if entry]


def link_for_list(folder: str, link: str) -> None:
    """Raise, since it takes a privilege to make a link here."""
    raise ValueError(
        f"{slashed.native(folder)} has a ';', so on Windows it can't stand in a list like PATH: rename it"
    )


def file_names(word: str, env: Mapping[str, str]) -> list[str]:
    """Return the names that the file of this program may have, best first, by the ``PATHEXT`` of ``env``.

    A file without an ending is never one: npm puts a script for ``sh`` beside each ``.cmd`` file.
    """
    if is_executable(word):
        return [word]
    endings = entries_of(env.get("PATHEXT", "").lower()) or _STARTABLE
    return [word + ending for ending in endings if ending in _STARTABLE]


def is_executable(path: str) -> bool:
    """Tell whether a file of this name can be started."""
    return path.lower().endswith(_STARTABLE)


def is_about(error: OSError, program: str) -> bool:
    """Tell whether the error of a failed start is about the program. Here it names no file."""
    return error.filename is None


def name_of(program: str) -> str:
    """Return the name by which a program is known, such as ``node``, from its path."""
    name = ntpath.basename(program).lower()
    return ntpath.splitext(name)[0] if is_executable(name) else name


def python_folders() -> list[str]:
    """Return the folders of this Python and of its programs. They differ outside a virtual environment."""
    folders = (sysconfig.get_path("scripts"), ntpath.dirname(sys.executable))
    return list(dict.fromkeys(map(slashed.of, folders)))


def popen_args(argv: list[str], cwd: str) -> list[str] | str:
    """Return what ``subprocess`` needs in order to start the program with exactly these arguments.

    :raises ValueError: If a batch file can't be given them, or can't start in ``cwd``.
    """
    return batch.line_for_cmd(argv, cwd) if argv[0].lower().endswith(batch.ENDINGS) else argv
