"""Isolation on Linux: keeps a sandbox's workers restricted by Landlock rules that fit the next command."""

import os
import re
from collections.abc import Callable, Collection

from ..launch.context import Context, Launch
from ..storage.sandbox_paths import SHARED_MEMORY
from ..system.processes import ProcessKey
from ..text.display import indented, one_line
from . import landlock
from .access import Access, exposed_by_shared_memory
from .domain import Domain
from .policy import Enforcement, Isolation
from .scope import SignalScope
from .workers import Workers

_MOVE_THE_FOLDER = (
    f"Move it elsewhere (TEST_REPO_BASE moves the base), or accept that with allow_write=[{SHARED_MEMORY!r}]"
)


class Landlocked:
    """The ``Confinement`` that Landlock enforces."""

    shortfalls = staticmethod(landlock.shortfalls)
    extras = staticmethod(landlock.extras)

    @staticmethod
    def name() -> str | None:
        """Return the name and version of Landlock, or None if this machine lacks it."""
        abi = landlock.usable_abi()
        return f"Landlock ABI {abi}" if abi else None

    @staticmethod
    def misplaced_folders(policy: Isolation, base: str, project: str) -> list[str]:
        """The parts of a policy that can't be enforced because of where a folder is."""
        return [
            f"commands can write anywhere in {name}, which is under {SHARED_MEMORY}"
            for name in exposed_by_shared_memory(policy, base, project)
        ]

    def __init__(self, enforcement: Enforcement, context: Context) -> None:
        # A repo is two folders below the base.
        base = os.path.dirname(os.path.dirname(context.repo))
        for reason in self.misplaced_folders(enforcement.policy, base, context.project):
            enforcement.report_unenforceable(reason, cure=_MOVE_THE_FOLDER)
        self._enforcement = enforcement
        self._access = Access(enforcement.policy, context, base)
        # A restriction can't be lifted, so new rules need new threads. The last are the current ones.
        self._domains: list[Domain] = []
        self._scope: SignalScope | None = None

    def workers_for(self, launch: Launch, has_processes: Callable[[], bool]) -> Workers:
        if self._needs_new_rules(launch, has_processes):
            # While a process lives, the old threads stay: only they can recognise it if it hides.
            if self._domains and not has_processes():
                self._close_domains()
            if self._scope is None and self._scopes_signals():
                self._scope = SignalScope(self._enforcement)
            self._domains.append(Domain(self._access.ruleset(), self._enforcement, self._scope))
        return self._domains[-1].workers

    def _scopes_signals(self) -> bool:
        return not self._enforcement.policy.allow_signals and landlock.usable_abi() >= landlock.SIGNALS_ABI

    def _needs_new_rules(self, launch: Launch, has_processes: Callable[[], bool]) -> bool:
        """Tell whether this command should get a new ruleset, since the current one is out of date."""
        if self._access.lacks_something_for(launch) or not self._domains:
            return True
        newcomers = self._access.newcomers()
        if not newcomers:
            return False
        # New rules are a new Landlock domain, whose commands can't look into the processes of an older one,
        # though they share its scope for signals. So while any of those live, a file that is new on the
        # machine counts only if the command names it.
        return _names_any(launch, newcomers) or not has_processes()

    def confined(self, candidates: Collection[ProcessKey]) -> set[ProcessKey]:
        return {key for domain in self._domains for key in domain.members(candidates)}

    def advice(self) -> str:
        policy = self._enforcement.policy
        lines = [
            "A command reported a permission error, and isolation was on. It could write only to:",
            indented(map(one_line, self._access.writable)),
        ]
        if unreadable := [*policy.deny_read, *self._access.also_denied]:
            lines.append(f"It could not read: {one_line(', '.join(unreadable))}")
            if landlock.closes_sockets():
                lines.append("Nor could it connect to a socket in those places.")
        if self._scopes_signals():
            lines.append("It could not signal a process outside its sandbox: allow_signals=True allows that.")
        if not policy.allow_tcp:
            lines.append("It could not use TCP (allow_tcp=False).")
        lines.append("To allow more, set isolation = Isolation(allow_write=[...], allow_read=[...]).")
        lines.append("To rule isolation out, rerun with SKYREACH_ISOLATION=off.")
        return "\n".join(lines)

    def close(self) -> None:
        self._close_domains()
        if self._scope is not None:
            self._scope.close()

    def _close_domains(self) -> None:
        while self._domains:
            self._domains.pop().close()


def _names_any(launch: Launch, paths: list[str]) -> bool:
    """Tell whether any of these paths occurs in the command's arguments or environment."""
    values = [value for name, value in launch.env.items() if "SKYREACH" not in name]
    words = "\0".join(launch.argv + values)
    return any(re.search(rf"{re.escape(path)}(?![\w.-])", words) for path in paths)
