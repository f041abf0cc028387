"""Calls, replies, and the rules that lead from one to the other."""

import inspect
import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..text.arguments import as_bytes
from ..text.display import brief
from ..text.hiding import hidden

ASYNC_HANDLER = (
    "the handler is async, so it would never run: make it a plain function, which can call asyncio.run()"
)


@dataclass(frozen=True)
class Call:
    """One start of a stub, as ``Stub.calls`` lists it and as a handler is given it.

    Bytes that aren't UTF-8 are surrogate-escaped, as by ``os.fsdecode``.

    :param args: the arguments, without the program's name.
    :param cwd: the caller's working directory.
    :param env: the caller's environment. ``repr()`` leaves it out.
    :param stdin: all of the input if the rule has ``read_stdin=True``, and otherwise None.
    """

    args: list[str]
    cwd: Path
    env: dict[str, str] = field(repr=False)  # Failure messages are logged, and this holds secrets.
    stdin: str | None

    def __repr__(self) -> str:
        return hidden(f"Call(args={self.args!r}, cwd={self.cwd!r}, stdin={self.stdin!r})")


@dataclass(frozen=True)
class Reply:
    """What a stub prints, and how it exits. A handler returns one: ``Reply("done\\n")``.

    :param stdout: text, which is written as UTF-8, or bytes. No newline is added.
    :param stderr: the same, for stderr. It is written after ``stdout``.
    :param exit_code: from 0 to 255.
    :raises TypeError: if a stream is neither text nor bytes.
    :raises ValueError: for any other exit code.
    """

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
        if inspect.iscoroutinefunction(self.handler) or inspect.isasyncgenfunction(self.handler):
            raise TypeError(ASYNC_HANDLER)
        if inspect.isgeneratorfunction(self.handler):
            raise TypeError(
                "the handler has a yield, so it would never run: make it return a Reply. "
                "For replies in turn, add a rule with times=1 for each"
            )
        ways = [self.reply != Reply(), self.handler is not None, bool(self.passthrough)]
        if ways.count(True) > 1:
            raise ValueError(
                "a rule replies in one way: with stdout, stderr and exit_code; or handler; or passthrough"
            )

    def matches(self, args: Sequence[str]) -> bool:
        return starts_with(args, self.expected)

    def __str__(self) -> str:
        if self.times is None:
            return as_written(self.expected)
        return f"{as_written(self.expected)}, used {self.used} of {self.times} times"


def as_written(expected: Sequence[object]) -> str:
    arguments = ["..." if each is ... else brief(each) for each in expected]
    return f"on({', '.join(arguments)})"


def starts_with(args: Sequence[str], expected: Sequence[object]) -> bool:
    positions = {0}  # Where the next expected argument may be.
    for each in expected:
        if each is ...:
            positions = set(range(min(positions), len(args) + 1))
        else:
            positions = {at + 1 for at in positions if at < len(args) and _is_match(each, args[at])}
        if not positions:
            return False
    return True


def choose(rules: Sequence[Rule], args: Sequence[str]) -> Rule | None:
    """Pick among the matching rules: the first limited one with a use left, else the last unlimited."""
    limited = [rule for rule in rules if rule.times is not None and rule.used < rule.times]
    unlimited = [rule for rule in reversed(rules) if rule.times is None]
    for rule in limited + unlimited:
        if rule.matches(args):
            return rule
    return None


def _checked_argument(expected: object) -> object:
    if isinstance(expected, (str, bytes, os.PathLike)):
        return os.fsdecode(expected)
    is_pattern = isinstance(expected, re.Pattern) and isinstance(expected.pattern, str)
    if is_pattern or expected is ... or _is_any(expected):
        return expected
    raise TypeError(
        f"on() takes each argument by itself, as a string, a compiled pattern, ANY or ..., "
        f"not {brief(expected)}"
    )


def _is_any(expected: object) -> bool:
    mock = sys.modules.get("unittest.mock")  # Whoever passes ANY has imported it.
    return mock is not None and expected is mock.ANY


def _is_match(expected: object, argument: str) -> bool:
    if isinstance(expected, re.Pattern):
        return expected.search(argument) is not None
    return expected == argument
