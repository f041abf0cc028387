"""Calls, replies, and the rules that lead from one to the other."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..text.arguments import as_bytes
from ..text.display import brief


@dataclass(frozen=True)
class Call:
    """One start of a stub. ``stdin`` is None unless the rule has ``read_stdin=True``."""

    args: list[str]
    cwd: Path
    env: dict[str, str] = field(repr=False)  # Failure messages are logged, and this holds secrets.
    stdin: str | None


@dataclass(frozen=True)
class Reply:
    """What a stub prints, and how it exits."""

    stdout: str | bytes = ""
    stderr: str | bytes = ""
    exit_code: int = 0

    def __post_init__(self) -> None:
        as_bytes(self.stdout, "stdout")
        as_bytes(self.stderr, "stderr")
        if not isinstance(self.exit_code, int) or not 0 <= self.exit_code <= 255:
            raise ValueError(f"exit_code must be a whole number from 0 to 255, not {self.exit_code!r}")


@dataclass
class Rule:
    """One ``on(...)`` of a stub."""

    expected: tuple[object, ...]
    reply: Reply
    times: int | None
    handler: Callable[[Call], Reply | None] | None
    passthrough: bool
    read_stdin: bool
    used: int = 0

    def __post_init__(self) -> None:
        self.expected = tuple(map(_checked_argument, self.expected))
        if self.times is not None and (not isinstance(self.times, int) or self.times < 1):
            raise ValueError(f"times must be 1 or more, or None for no limit, not {self.times!r}")
        if self.handler is not None and not callable(self.handler):
            raise TypeError(f"handler must be a function that takes a Call, not {brief(self.handler)}")
        if (self.reply != Reply()) + (self.handler is not None) + bool(self.passthrough) > 1:
            raise ValueError(
                "a rule replies in one way: with stdout, stderr and exit_code; or handler; or passthrough"
            )

    def matches(self, args: Sequence[str]) -> bool:
        positions = {0}  # Where the next expected argument may be.
        for expected in self.expected:
            if expected is ... and positions:
                positions = set(range(min(positions), len(args) + 1))
            else:
                positions = {at + 1 for at in positions if at < len(args) and _is_match(expected, args[at])}
        return bool(positions)

    def __str__(self) -> str:
        arguments = ", ".join("..." if expected is ... else brief(expected) for expected in self.expected)
        return f"on({arguments})" + (f", used {self.used} of {self.times} times" if self.times else "")


def choose(rules: Sequence[Rule], args: Sequence[str]) -> Rule | None:
    """The first limited rule that has a use left, else the latest unlimited one."""
    limited = [rule for rule in rules if rule.times is not None and rule.used < rule.times]
    unlimited = [rule for rule in reversed(rules) if rule.times is None]
    return next((rule for rule in (*limited, *unlimited) if rule.matches(args)), None)


def _checked_argument(expected: object) -> object:
    if isinstance(expected, (str, bytes, os.PathLike)):
        return os.fsdecode(expected)
    # Whoever passes ANY has imported it.
    wildcards = (..., getattr(sys.modules.get("unittest.mock"), "ANY", ...))
    is_pattern = isinstance(expected, re.Pattern) and isinstance(expected.pattern, str)
    if is_pattern or any(expected is wildcard for wildcard in wildcards):
        return expected
    raise TypeError(
        f"on() takes each argument by itself, as a string, a compiled pattern, ANY or ..., "
        f"not {brief(expected)}"
    )


def _is_match(expected: object, argument: str) -> bool:
    return bool(expected.search(argument)) if isinstance(expected, re.Pattern) else expected == argument
