"""How Windows names, finds and starts programs, and how its shells spell a command."""

import errno
import ntpath
import re
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path

from ...text.display import one_line
from ..first_environ import machine_environ
from . import slashed

DEFAULT_PATH = ""  # Python's own default starts with the working directory.
NOT_EXECUTABLE = "Windows starts only .exe, .com, .cmd and .bat files: put its interpreter first in {}"
START_FAILURES = {errno.ENOEXEC: "it is no program for this machine; name its interpreter first"}

_BATCH_ENDINGS = (".bat", ".cmd")
# PATHEXT also has endings like .js, which only the desktop can open, with whatever the user has chosen.
_STARTABLE = (".com", ".exe", *_BATCH_ENDINGS)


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
    return line_for_cmd(argv, cwd) if argv[0].lower().endswith(_BATCH_ENDINGS) else argv


# Starting a batch file so that its arguments stay text
#
# cmd reads the command line, and reads the arguments again where the file passes them on with %*. Between
# double quotes, &, |, <, >, ^ and brackets are text both times, which is not so after a ^. So words are
# quoted in a way that never ends the quotes early, and the rest is refused.

_LONGEST_LINE = 8191
_IS_PLAIN = re.compile(r"[\w+./:@\\-]+").fullmatch
# A line's end and Ctrl-Z cut the command short, and quotes don't keep %NAME% from being replaced.
_UNQUOTABLE = re.compile(r"[%\r\n\x1a]")
# npm's scripts note their folder without quotes. There "&" starts another command, and "^" is dropped.
_UNQUOTED_FOLDER = b"SET dp0=%~dp0"
_CURE = "Start the program behind it yourself, as in entry=['node', 'cli.js'], or pass the text in a file"


def line_for_cmd(argv: list[str], cwd: str) -> str:
    """Return the line with which ``cmd`` runs the file. Raise ``ValueError`` if no line can do that."""
    program = argv[0]
    if cwd.startswith("//"):
        raise ValueError(
            f"cmd can't run {program} in the network folder {cwd}, and would run it in Windows' own: "
            "set TEST_REPO_BASE to a folder on a drive"
        )
    for word in argv:
        if found := _UNQUOTABLE.search(word):
            raise ValueError(
                f"{program} is a batch file, and cmd would not take the {found[0]!r} in {word[:200]!r} "
                f"as text. {_CURE}"
            )
    found = re.search("[&^]", ntpath.dirname(program))
    if found and _UNQUOTED_FOLDER in Path(program).read_bytes():
        raise ValueError(
            f"{program} is a script of npm's, which can't take the {found[0]!r} in its own path as text: "
            "rename that folder, or start the program behind it yourself, as in entry=['node', 'cli.js']"
        )
    words = " ".join([f'"{program}"', *map(quoted, argv[1:])])
    # Not COMSPEC, which may name another shell. /d skips the user's AutoRun, /v:off makes "!" text,
    # and /s takes off just the outer quotes.
    windows = machine_environ().get("SYSTEMROOT", "C:\\Windows")
    line = f'"{windows}\\System32\\cmd.exe" /d /e:on /v:off /s /c "{words}"'
    if len(line) > _LONGEST_LINE:
        raise ValueError(
            f"{program} is a batch file, and cmd takes at most {_LONGEST_LINE} characters, "
            f"not {len(line)}. {_CURE}"
        )
    return line


def quoted(word: str) -> str:
    """Return the word in double quotes, unless it needs none."""
    if _IS_PLAIN(word):
        return word
    # The program halves the backslashes before a quote. A quote is doubled, since to cmd \" ends the quotes.
    escaped = re.sub(r'(?<!\\)(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'


# Commands for the user to paste. Each serves both cmd and PowerShell.

# Each shell has its own way to set PYTHONPATH, and in both it would stay set.
_UNITTEST_FROM_FOLDER = "import sys, unittest; sys.path.insert(0, sys.argv.pop(1)); unittest.main(None)"


def pasteable(*words: str) -> str:
    return one_line(" ".join(map(quoted, words)))


def in_folder(folder: str, command: str) -> str:
    # Both shells know pushd, which also changes the drive. They share no way to join two commands.
    return f"pushd {pasteable(slashed.native(folder))}\n  {command}"


def run_with(variable: str, value: str, command: str) -> str:
    return f"set {variable} to {value}, and run: {command}"


def python_command(python: str, args: list[str], import_root: str | None) -> str:
    """Return a command that runs Python with these arguments, and lets unittest import from that folder."""
    if import_root and args[:2] == ["-m", "unittest"]:
        args = ["-c", _UNITTEST_FROM_FOLDER, import_root, *args[2:]]
    return pasteable(python, *args)
