"""Refuses what can't work: a feature that the system lacks, or a command under a test's fakes."""

import os
import subprocess
from typing import Literal, TypeAlias

from . import conventions

Feature: TypeAlias = Literal["terminals", "stubs", "aliases", "transcripts", "shell"]
REAL_POPEN = subprocess.Popen  # For a file that is imported late, when the test may have replaced it.

# For an error: what to call each, and what to do without it.
_WORDS: dict[Feature, tuple[str, str]] = {
    "terminals": ("terminals (tty=) are", "leave tty out, so that the program runs on pipes"),
    "stubs": ("stubs are", "put a program of your own first on the command's PATH"),
    "aliases": ("aliases are", "name the program in full"),
    "transcripts": ("transcripts are", "run each command with run()"),
    "shell": ("the shell command is", "use show to find the sandbox's folder"),
}


def has(feature: Feature) -> bool:
    return feature not in conventions.LACKING


def require(feature: Feature) -> None:
    """Raise ``NotImplementedError``, naming the feature and the system, if this system lacks it."""
    if not has(feature):
        subject, cure = _WORDS[feature]
        raise NotImplementedError(
            f"{subject} not available on {conventions.SYSTEM}: {cure}, or use another system"
        )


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
