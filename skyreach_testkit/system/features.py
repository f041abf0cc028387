"""The features that a system may lack. Using one there raises at once, so no test passes without it."""

from __future__ import annotations

import os
import subprocess
import sys
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    import socket

__unittest = __tracebackhide__ = True

Feature: TypeAlias = Literal["terminals", "stubs", "aliases", "transcripts", "shell"]

# For an error: what to call each, and what to do without it.
_WORDS: dict[Feature, tuple[str, str]] = {
    "terminals": ("terminals (tty=) are", "leave tty out, so that the program runs on pipes"),
    "stubs": ("stubs are", "put a program of your own first on the command's PATH"),
    "aliases": ("aliases are", "name the program in full"),
    "transcripts": ("transcripts are", "run each command with run()"),
    "shell": ("the shell command is", "use show to find the sandbox's folder"),
}

if sys.platform == "win32":
    SYSTEM = "Windows"
    _LACKING: frozenset[Feature] = frozenset(_WORDS)
else:
    SYSTEM = "macOS" if sys.platform == "darwin" else sys.platform.capitalize()
    _LACKING: frozenset[Feature] = frozenset()


def has(feature: Feature) -> bool:
    return feature not in _LACKING


def lacking() -> list[Feature]:
    """Return the features that this system lacks."""
    return [feature for feature in _WORDS if not has(feature)]


def require(feature: Feature) -> None:
    """Raise ``NotImplementedError``, naming the feature and the system, if this system lacks it."""
    if not has(feature):
        subject, cure = _WORDS[feature]
        raise NotImplementedError(f"{subject} not available on {SYSTEM}: {cure}, or use another system")


# Notices when a test has replaced what the kit needs in order to run a real command.


def refuse_fakes(*names: str) -> None:
    """Raise if pyfakefs is active, or these names in ``subprocess`` are mocks that pass no call on."""
    if type(os).__module__.startswith("pyfakefs"):
        raise RuntimeError(
            "pyfakefs is active, and a real program can't see its files: pause it (fs.pause()) around "
            "commands, or leave it out, since the sandbox is a scratch folder already"
        )
    for name in names:
        fake = getattr(subprocess, name)
        passes_on = getattr(fake, "_mock_wraps", None) or getattr(fake, "side_effect", None)
        if hasattr(fake, "mock_calls") and not callable(passes_on):
            raise RuntimeError(
                f"subprocess.{name} is mocked, so the command can't start: end that patch before running "
                "one, or use a stub"
            )


# What isolation and stubs need of the system. Windows has neither, so nothing calls for these there.


def is_linux() -> bool:
    return sys.platform == "linux"


def unix_socket() -> socket.socket:
    import socket  # Only now, since few tests have stubs.

    if sys.platform == "win32":
        raise NotImplementedError("Python has no Unix sockets on Windows")
    return socket.socket(socket.AF_UNIX)
