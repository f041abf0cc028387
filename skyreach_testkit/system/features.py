"""The features that a system may lack. Using one there raises at once, so no test passes without it."""

import sys
from typing import Literal, TypeAlias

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
