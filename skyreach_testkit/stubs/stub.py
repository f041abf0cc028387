"""One stubbed program as the test sees it: the public ``Stub``, ``Call`` and ``Reply``, and the rules.

``server.py`` hears of each call, and asks here which rule answers it.
"""

from __future__ import annotations

import inspect
import os
import re
import shutil
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import EllipsisType
from typing import TypeAlias

from ..settings.identity import runner
from ..text.arguments import as_bytes, checked_timeout
from ..text.display import brief, counted, first_few, hidden, hiding_only_inherited, indented, quote

# Takes a function, and calls it when the test passes. Any text that it returns is a warning.
WarnAtEnd: TypeAlias = Callable[[Callable[[], str]], None]


class Stub:
    """An executable that stands first on the commands' ``PATH``, and answers by the rules that ``on`` adds.

    ``sandbox.stub(name)`` makes one. A call that no rule matches exits 127 and fails the test. The stub comes
    before an alias of its name. It is bypassed by an absolute path, by a shell's built-in such as ``echo``,
    and by a program that sets its own ``PATH``, as a login shell does. So before you trust an empty
    ``calls``, see one call arrive.

    :ivar path: The executable. For a setting that a shell reads, such as ``EDITOR``, give the stub's name
        instead, since the path may hold a space.
    :ivar calls: Each ``Call`` so far, in order, whether or not a rule matched it.
    """

    def __init__(self, path: Path, timeout: Callable[[], float | None], warn_at_end: WarnAtEnd) -> None:
        self.path = path
        self.calls: list[Call] = []
        self._timeout = timeout
        self._warn_at_end = warn_at_end
        self._rules: list[Rule] = []
        self._changed = threading.Condition()
        warn_at_end(lambda: _misspelt_name(path.name, self.calls))

    def on(
        self,
        *args: object,
        stdout: str | bytes = "",
        stderr: str | bytes = "",
        exit_code: int = 0,
        times: int | None = None,
        handler: Callable[[Call], Reply | None] | None = None,
        passthrough: bool = False,
        read_stdin: bool = False,
    ) -> Stub:
        """Add a rule for calls whose arguments start with ``args``, and return the stub::

            git.on(passthrough=True).on("push", exit_code=1, times=1)

        Rules with ``times`` are used first, in the order given. Then the latest rule that matches is, so
        write the most general one first. A rule replies in one way: with ``stdout``, ``stderr`` and
        ``exit_code``, with a ``handler``, or by ``passthrough``.

        At the test's end there is a ``SandboxWarning`` if the test's own body made the rule and ``times``
        wasn't used up, or if the rule missed its call because several words were one string.

        :param args: one for each argument, without the program's name: a string or path, a compiled pattern
            (searched for), ``unittest.mock.ANY``, or ``...`` for any run of arguments. With none, all match.
        :param stdout: what the stub prints, as text or bytes.
        :param stderr: what it prints to stderr.
        :param exit_code: from 0 to 255.
        :param times: how many calls the rule answers. Without it there is no limit.
        :param handler: a plain function that takes the ``Call``, and returns a ``Reply``, or None for an
            empty success. It runs in the test's process, on a thread for each call. If it raises, the test
            fails.
        :param passthrough: run the real program of this name, and still note the call. If that starts the
            stub again without end, as a wrapper may, the test fails.
        :param read_stdin: read the input to its end first, for ``Call.stdin``. Otherwise it is left unread.
        :raises TypeError: for an argument of another type, or a handler that is async or a generator.
        :raises ValueError: for a bad ``times`` or ``exit_code``, or more than one way to reply.
        """
        rule = Rule(args, Reply(stdout, stderr, exit_code), times, handler, passthrough, read_stdin)
        name = self.path.name
        with self._changed:
            self._rules.append(rule)
        if times is True:
            self._warn_at_end(
                lambda: "times=True is taken for times=1. Give a number, or leave it out for no limit."
            )
        if times is None:
            self._warn_at_end(lambda: _misspelt_rule(name, rule, self.calls))
        elif runner.is_in_test_body():
            # A set-up makes its rules for many tests, and not each needs them all.
            self._warn_at_end(lambda: self._describe_unused(rule))
        return self

    def wait_for_calls(self, count: int, timeout: float | EllipsisType | None = ...) -> list[Call]:
        """Wait for calls from a program that runs in the background, and return all the calls so far.

        Their handlers may still be running.

        :param count: the least number of calls, counted from the stub's making. With 0, it returns at once.
        :param timeout: in seconds, or None for no limit. The default is the sandbox's.
        :raises AssertionError: if there are fewer by then. It lists those that came.
        :raises ValueError: if ``count`` is negative.
        """
        if count < 0:
            raise ValueError(f"count must be 0 or more, not {count!r}: give the number of calls to wait for")
        timeout = checked_timeout(timeout, self._timeout())
        with self._changed:
            if self._changed.wait_for(lambda: len(self.calls) >= count, timeout):
                return list(self.calls)
            message = (
                f"expected {counted(count, 'call')} of the stub {self.path.name!r} within {timeout:g} s, "
                f"got {len(self.calls)}"
            )
            if self.calls:
                message += f":\n{self._listed_calls()}"
            raise AssertionError(hidden(message))

    def _listed_calls(self) -> str:
        return indented(first_few([quote(self.path.name, *call.args) for call in self.calls]))

    def _describe_unused(self, rule: Rule) -> str:
        if rule.used == rule.times:
            return ""
        calls = f"Its calls:\n{self._listed_calls()}" if self.calls else "It was never called."
        return (
            f"a rule of the stub {self.path.name!r} wasn't used up: {rule}\n{calls}\n"
            "Lower times= to the number of calls that the program should make, or leave it out."
        )


# What the server needs of a stub.


def take_rule(
    stub: Stub, args: list[str], only_if: Callable[[Rule], bool] = lambda rule: True
) -> Rule | None:
    """Return the rule that answers these arguments, if any, and count this use of it.

    That is the first matching rule with a limit and a use left, or else the last one without a limit. If it
    fails ``only_if``, the answer is None and nothing is counted.
    """
    with stub._changed:
        limited = [rule for rule in stub._rules if rule.times is not None and rule.used < rule.times]
        unlimited = [rule for rule in reversed(stub._rules) if rule.times is None]
        rule = next((rule for rule in limited + unlimited if starts_with(args, rule.expected)), None)
        if rule is None or not only_if(rule):
            return None
        rule.used += 1
        return rule


def record_call(stub: Stub, call: Call) -> None:
    """Add a call to ``Stub.calls``, and wake whoever waits for one."""
    with stub._changed:
        stub.calls.append(call)
        stub._changed.notify_all()


def describe_unmatched(stub: Stub, args: list[str]) -> str:
    """Return the failure for a call that no rule matches."""
    rules = f"Its rules:\n{indented(map(str, stub._rules))}" if stub._rules else "It has no rules."
    return (
        f"no rule of the stub {stub.path.name!r} matches this call:\n  {quote(stub.path.name, *args)}\n"
        f"{rules}\nAdd one with on(...); on(passthrough=True) lets other calls reach the real program."
    )


# Warnings for a stub that was written wrongly, and so never got its call.


def _misspelt_rule(name: str, rule: Rule, calls: Sequence[Call]) -> str:
    """Warn of an unused rule that has a command line, or the program's name, in place of the arguments."""
    if rule.used > 0:
        return ""
    meant: list[object] = []
    for expected in rule.expected:
        if isinstance(expected, str) and " " in expected.strip():
            meant.extend(expected.split())
        else:
            meant.append(expected)
    if len(meant) > 1 and isinstance(meant[0], str) and meant[0] == name:
        del meant[0]
    for call in calls:
        if starts_with(call.args, meant) and not starts_with(call.args, rule.expected):
            return (
                f"the rule {rule} of the stub {name!r} was never used, and another answered this call:\n"
                f"  {quote(name, *call.args)}\n"
                f"Give each argument by itself, without the program's name: {as_written(meant)}"
            )
    return ""


def _misspelt_name(name: str, calls: Sequence[Call]) -> str:
    """Warn of an uncalled stub with a name such as ``git push``, which leaves the real git to run."""
    program, _, rest = name.partition(" ")
    if calls or not rest.strip() or shutil.which(program) is None:
        return ""
    return (
        f"the stub {name!r} was never called, and doesn't stand in for {program!r}.\n"
        f"Name only the program: stub({program!r}).{as_written(rest.split())}"
    )


# Calls, replies, and the rules that lead from one to the other.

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

    @hiding_only_inherited()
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


def _checked_argument(expected: object) -> object:
    if isinstance(expected, (str, bytes, os.PathLike)):
        return os.fsdecode(expected)
    is_pattern = isinstance(expected, re.Pattern) and isinstance(expected.pattern, str)
    mock = sys.modules.get("unittest.mock")  # Whoever passes ANY has imported it.
    if is_pattern or expected is ... or (mock is not None and expected is mock.ANY):
        return expected
    raise TypeError(
        f"on() takes each argument by itself, as a string, a compiled pattern, ANY or ..., "
        f"not {brief(expected)}"
    )


def _is_match(expected: object, argument: str) -> bool:
    if isinstance(expected, re.Pattern):
        return expected.search(argument) is not None
    return expected == argument
