"""Starts a ``.cmd`` or ``.bat`` file so that its arguments stay text.

``cmd`` reads the command line, and reads the arguments again where the file passes them on with ``%*``.
Between double quotes, ``&``, ``|``, ``<``, ``>``, ``^`` and brackets are text both times, which is not so
after a ``^``. So words are quoted in a way that never ends the quotes early, and the rest is refused.
"""

import ntpath
import re
from pathlib import Path

from ..first_environ import machine_environ

ENDINGS = (".bat", ".cmd")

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
