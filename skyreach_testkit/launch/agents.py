"""Keeps commands from the user's own agents and servers, which some tools find by the user's id alone.

Most follow ``XDG_RUNTIME_DIR`` or ``TMPDIR``, which are private, or a variable that ``unset.py`` withholds.
The others are here.
"""

import contextlib
import os
import re
from collections.abc import Callable, Container

from ..files.tree import is_within
from ..system.writing import replace_file
from ..text.display import quote
from .lookup import which

AGENT_NAMES = frozenset({"GNUPGHOME", "TMUX_TMPDIR", "SCREENDIR", "DBUS_SESSION_BUS_ADDRESS"})
_CONNECT_AGENT = "gpg-connect-agent"
_LONGEST_HOME_FOR_GPG = 102 - len("/./.gnupg/S.gpg-agent.browser")


def private_servers(sockets: str, runtime_folder: str) -> dict[str, str]:
    """Return the variables that give tmux, screen and D-Bus sockets of the sandbox's own."""
    variables = {"TMUX_TMPDIR": sockets, "SCREENDIR": f"{sockets}/screen"}
    # Some clients go there when they have no address, whatever XDG_RUNTIME_DIR says.
    if os.path.exists(f"/run/user/{os.getuid()}/bus"):
        folder = re.sub(rb"[^\w/.-]", lambda match: b"%%%02x" % ord(match[0]), os.fsencode(runtime_folder))
        variables["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={folder.decode()}/bus"
    return variables


def gnupg_home(home: str, same_home: str, link_to: Callable[[str], str]) -> str:
    """Return a path to ``.gnupg`` in the home by which gpg gets an agent of its own.

    Spelled ``$HOME/.gnupg``, the folder is gpg's default one, whose agent is the user's in ``/run/user``.
    ``same_home`` is an absolute path to the home, and ``link_to`` makes a short one.
    """
    if len(os.fsencode(same_home)) > _LONGEST_HOME_FOR_GPG:
        same_home = link_to(same_home)
    return f"{same_home}/./.gnupg" if same_home.endswith(home) else f"{same_home}/.gnupg"


class ConnectAgent:
    """A script in front of ``gpg-connect-agent`` that makes ``GNUPGHOME``, without which no agent starts.

    gpg makes that folder itself. If the kit made it beforehand, every program would meet it in the home.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._program: str | None = None  # The one that the script runs.

    def folder_for(self, path: str, cwd: str, absent: Container[str]) -> str | None:
        """Write the script and return its folder, if a command with this ``PATH`` would find the program."""
        program = None if _CONNECT_AGENT in absent else which(_CONNECT_AGENT, path.split(os.pathsep), cwd)
        if program is None:
            return None
        # A PATH that the test has read from an earlier command leads to the script itself.
        if program != self._program and not is_within(program, self._folder, follow_links=True):
            script = (
                "#!/bin/sh\n"
                '[ -z "$GNUPGHOME" ] || command -p mkdir -m 700 "$GNUPGHOME" 2>/dev/null\n'
                f'exec {quote(program)} "$@"\n'
            )
            with contextlib.suppress(OSError):  # No other program should fail for the lack of it.
                os.makedirs(self._folder, exist_ok=True)
                replace_file(f"{self._folder}/{_CONNECT_AGENT}", os.fsencode(script), 0o755)
                self._program = program
        return self._folder
