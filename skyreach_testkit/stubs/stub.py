"""One stubbed program, as the test sees it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path
from types import EllipsisType
from typing import TypeAlias

from ..process.runner import checked_timeout
from ..text.display import counted, first_few, indented, quote
from .rules import Call, Reply, Rule, choose

__unittest = True

# Is given what, at the test's end, has the text of a warning or nothing.
WarnAtEnd: TypeAlias = Callable[[Callable[[], str]], None]


class Stub:
    """An executable that stands first on the commands' ``PATH`` and answers by rules."""

    def __init__(self, path: Path, timeout: Callable[[], float | None], warn_at_end: WarnAtEnd) -> None:
        self.path = path
        self.calls: list[Call] = []
        self._timeout = timeout
        self._warn_at_end = warn_at_end
        self._rules: list[Rule] = []
        self._changed = threading.Condition()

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
        """Add a rule for calls whose arguments start with ``args``."""
        rule = Rule(args, Reply(stdout, stderr, exit_code), times, handler, passthrough, read_stdin)
        with self._changed:
            self._rules.append(rule)
        if times is not None:
            self._warn_at_end(lambda: self._describe_unused(rule))
        return self

    def wait_for_calls(self, count: int, timeout: float | EllipsisType | None = ...) -> list[Call]:
        """Wait until there have been at least ``count`` calls, and return all so far."""
        timeout = checked_timeout(timeout, self._timeout())
        with self._changed:
            if self._changed.wait_for(lambda: len(self.calls) >= count, timeout):
                return list(self.calls)
            seen = first_few([quote(self.path.name, *call.args) for call in self.calls])
            raise AssertionError(
                f"expected {counted(count, 'call')} of the stub {self.path.name!r} within {timeout:g} s, "
                f"got {len(self.calls)}" + (f":\n{indented(seen)}" if seen else "")
            )

    def _take_rule(self, args: list[str]) -> Rule | None:
        with self._changed:
            rule = choose(self._rules, args)
            if rule is not None:
                rule.used += 1
            return rule

    def _record(self, call: Call) -> None:
        with self._changed:
            self.calls.append(call)
            self._changed.notify_all()

    def _describe_unused(self, rule: Rule) -> str:
        if rule.used == rule.times:
            return ""
        seen = first_few([quote(self.path.name, *call.args) for call in self.calls])
        calls = f"Its calls:\n{indented(seen)}" if seen else "It was never called."
        return (
            f"a rule of the stub {self.path.name!r} wasn't used up: {rule}\n{calls}\n"
            "Lower times= to the number of calls that the program should make, or leave it out."
        )

    def _describe_unmatched(self, args: list[str]) -> str:
        rules = f"Its rules:\n{indented(map(str, self._rules))}" if self._rules else "It has no rules."
        return (
            f"no rule of the stub {self.path.name!r} matches this call:\n  {quote(self.path.name, *args)}\n"
            f"{rules}\nAdd one with on(...); on(passthrough=True) lets other calls reach the real program."
        )
