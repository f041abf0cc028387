"""Isolation on Linux: keeps a sandbox's workers restricted by Landlock rules that fit the next command."""

import functools
import re
from collections.abc import Callable

from ..launch.context import Context, Launch
from ..text.display import indented, one_line
from . import landlock
from .access import Access
from .policy import Enforcement
from .workers import Workers


class Landlocked:
    """The ``Confinement`` that Landlock enforces."""

    shortfalls = staticmethod(landlock.shortfalls)
    is_available = staticmethod(landlock.usable_abi)

    def __init__(self, enforcement: Enforcement, context: Context) -> None:
        self._enforcement = enforcement
        self._access = Access(enforcement.policy, context)
        # A restriction can't be lifted, so new rules need new threads. The last are the current ones.
        self._generations: list[tuple[Workers, landlock.Ruleset]] = []

    def workers_for(self, launch: Launch, has_processes: Callable[[], bool]) -> Workers:
        # New rules are a new Landlock domain, whose commands can't look into the processes of an older one.
        # So while any of those live, a file that is new on the machine counts only if the command names it.
        is_needed = self._access.lacks_something_for(launch) or not self._generations
        newcomers = self._access.newcomers()
        if is_needed or (newcomers and (_names_any(launch, newcomers) or not has_processes())):
            if self._generations and not has_processes():
                self.close()
            ruleset = self._access.ruleset()
            self._generations.append((Workers(functools.partial(self._restrict, ruleset)), ruleset))
        return self._generations[-1][0]

    def _restrict(self, ruleset: landlock.Ruleset) -> None:
        try:
            ruleset.restrict_this_thread()
        except OSError as error:
            self._enforcement.report_unenforceable(
                f"commands run without isolation (Landlock refused: {error})"
            )

    def advice(self) -> str:
        policy = self._enforcement.policy
        return (
            "A command reported a permission error, and isolation was on. It could write only to:\n"
            + indented(map(one_line, self._access.writable))
            + (f"\nIt could not read: {one_line(', '.join(policy.deny_read))}" if policy.deny_read else "")
            + ("" if policy.allow_tcp else "\nIt could not use TCP (allow_tcp=False).")
            + "\nTo allow more, set isolation = Isolation(allow_write=[...], allow_read=[...])."
            + "\nTo rule isolation out, rerun with SKYREACH_ISOLATION=off."
        )

    def close(self) -> None:
        while self._generations:
            workers, ruleset = self._generations.pop()
            workers.close()
            ruleset.close()


def _names_any(launch: Launch, paths: list[str]) -> bool:
    words = "\0".join(
        [*launch.argv, *(value for name, value in launch.env.items() if "SKYREACH" not in name)]
    )
    return any(re.search(rf"{re.escape(path)}(?![\w.-])", words) for path in paths)
