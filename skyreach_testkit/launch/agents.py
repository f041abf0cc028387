"""Keeps commands from the user's own agents and servers, which some tools find by the user's id alone.

Most follow ``XDG_RUNTIME_DIR`` or ``TMPDIR``, which are private, or a variable that ``unset.py`` withholds.
The others are here. On a system without such ids, only gpg needs a variable.
"""

import os
import re
from collections.abc import Callable, Container

from ..system import slashed
from ..system.environ import user_id
from .lookup import which

AGENT_NAMES = frozenset({"GNUPGHOME", "TMUX_TMPDIR", "SCREENDIR", "DBUS_SESSION_BUS_ADDRESS"})
_CONNECT_AGENT = "gpg-connect-agent"
_SCRIPT_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "gnupg")
_LONGEST_HOME_FOR_GPG = 102 - len("/./.gnupg/S.gpg-agent.browser")


def private_servers(sockets: str, runtime_folder: str) -> dict[str, str]:
    """Return the variables that give tmux, screen and D-Bus sockets of the sandbox's own."""
    user = user_id()
    if user is None:
        return {}
    variables = {"TMUX_TMPDIR": sockets, "SCREENDIR": f"{sockets}/screen"}
    # Some clients go there when they have no address, whatever XDG_RUNTIME_DIR says.
    if os.path.exists(f"/run/user/{user}/bus"):
        folder = re.sub(rb"[^\w/.-]", lambda match: b"%%%02x" % ord(match[0]), os.fsencode(runtime_folder))
        variables["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={folder.decode()}/bus"
    return variables


def gnupg_home(home: str, same_home: str, link_to: Callable[[str], str]) -> str:
    """Return a path to ``.gnupg`` in the home by which gpg gets an agent of its own.

    Spelled ``$HOME/.gnupg``, the folder is gpg's default one, whose agent is the user's in ``/run/user``.
    ``same_home`` is an absolute path to the home, and ``link_to`` makes a short one.
    """
    if user_id() is None:
        return slashed.native(f"{same_home}/.gnupg")
    if len(os.fsencode(same_home)) > _LONGEST_HOME_FOR_GPG:
        same_home = link_to(same_home)
    return f"{same_home}/./.gnupg" if same_home.endswith(home) else f"{same_home}/.gnupg"


def connect_agent_folder(path: str, cwd: str, absent: Container[str]) -> str | None:
    """Return the folder of the script that stands in front of ``gpg-connect-agent``, if ``PATH`` has that."""
    if user_id() is None or _CONNECT_AGENT in absent:
        return None
    if which(_CONNECT_AGENT, path.split(os.pathsep), cwd) is None:
        return None
    return _SCRIPT_FOLDER
