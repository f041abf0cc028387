"""Keeps a sandbox's workers restricted by rules that fit the next command."""

from __future__ import annotations

import functools

from ..launch.context import Context, Launch
from ..text.display import indented, one_line
from .access import Access
from .landlock import Ruleset
from .policy import Enforcement
from .workers import Workers


class Confinement:
    def __init__(self, enforcement: Enforcement | None, context: Context) -> None:
        self._enforcement = enforcement
        self._access = Access(enforcement.policy, context) if enforcement else None
        # A restriction can't be lifted, so new rules need new threads. The last are the current ones.
        self._generations: list[tuple[Workers, Ruleset | None]] = []

    def workers_for(self, launch: Launch, *, others_running: bool) -> Workers:
        outdated = self._access is not None and self._access.needs_new_ruleset(launch)
        if outdated or not self._generations:
            if not others_running:
                self.close()
            ruleset = self._access.ruleset() if self._access else None
            self._generations.append((Workers(functools.partial(self._restrict, ruleset)), ruleset))
        return self._generations[-1][0]

    def _restrict(self, ruleset: Ruleset | None) -> None:
        if ruleset is not None and self._enforcement is not None:
            try:
                ruleset.restrict_this_thread()
            except OSError as error:
                self._enforcement.fall_short(f"commands run without isolation (Landlock refused: {error})")

    def advice(self) -> str:
        """What to tell someone whose command met a permission error."""
        if self._access is None or self._enforcement is None:
            return ""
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
            if ruleset is not None:
                ruleset.close()
