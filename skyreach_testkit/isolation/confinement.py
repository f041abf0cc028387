"""All that the rest of the kit sees of isolation: whether it is on, and the threads that start commands."""

import contextlib
from collections.abc import Callable, Collection

from ..environment.launch import Launch
from ..environment.pins import Folders
from ..storage.paths import SHARED_MEMORY
from ..system.procfs import ProcessKey
from ..text.display import indented, one_line
from . import landlock
from .access import Access, exposed_by_shared_memory
from .domain import Domain
from .policy import Enforcement, Isolation
from .workers import Workers

_MOVE_THE_FOLDER = (
    f"Move it elsewhere (TEST_REPO_BASE moves the base), or accept that with allow_write=[{SHARED_MEMORY!r}]"
)


def enforcement(
    policy: Isolation | None,
    mode: str,
    announce: Callable[..., None],
    runners_folder: Callable[[], str | None],
) -> Enforcement | None:
    """Combine a policy with the mode of SKYREACH_ISOLATION. Return None if commands will run free."""
    if policy is not None and not isinstance(policy, Isolation):
        raise TypeError(f"isolation must be an Isolation(...), or None to turn it off, not {policy!r}")
    if policy is None or (mode == "off" and not policy.required):
        return None
    decided = Enforcement(policy, policy.required or mode == "required", announce, runners_folder)
    for reason in landlock.shortfalls(refuse_tcp=not policy.allow_tcp):
        decided.report_unenforceable(reason)
    return decided if landlock.usable_abi() else None


def confine(decided: Enforcement | None, folders: Folders) -> "Confinement":
    return Confinement() if decided is None else _Landlocked(decided, folders)


class Confinement:
    """The threads that start one sandbox's commands. Unlike its subclass, this leaves them free."""

    def __init__(self) -> None:
        self._workers: Workers | None = None
        self._open = contextlib.ExitStack()

    def workers_for(self, launch: Launch, has_processes: Callable[[], bool]) -> Workers:
        """Return the threads that must start this command."""
        if self._workers is None:
            self._workers = self._open.enter_context(contextlib.closing(Workers(None)))
        return self._workers

    def confined(self, candidates: Collection[ProcessKey]) -> set[ProcessKey]:
        """Return the processes that the system vouches for as started by those threads."""
        return set()

    def advice(self) -> str:
        """Return what to tell someone whose command met a permission error."""
        return ""

    def close(self) -> None:
        self._open.close()


class _Landlocked(Confinement):
    """Keeps the workers restricted by Landlock rules that fit the next command."""

    def __init__(self, enforcement: Enforcement, folders: Folders) -> None:
        super().__init__()
        for reason in exposed_by_shared_memory(enforcement.policy, folders.paths.base, folders.project):
            enforcement.report_unenforceable(reason, cure=_MOVE_THE_FOLDER)
        self._enforcement = enforcement
        self._access = Access(enforcement, folders)
        self._domain = Domain(enforcement)

    def workers_for(self, launch: Launch, has_processes: Callable[[], bool]) -> Workers:
        # A restriction can't be lifted, so new rules need new threads. Their commands can't look into the
        # processes of the old ones. So while any of those live, only what a command must have counts.
        lacks_something = self._access.lacks_something_for(launch)
        if self._workers is None or lacks_something or (self._access.is_dated() and not has_processes()):
            # The old threads stay with their processes, which may have asked to die with their parent.
            if self._workers and not has_processes():
                self._open.close()
            self._workers = None
            ruleset = self._open.enter_context(contextlib.closing(self._access.ruleset()))
            self._workers = self._open.enter_context(contextlib.closing(self._domain.new_workers(ruleset)))
        return self._workers

    def confined(self, candidates: Collection[ProcessKey]) -> set[ProcessKey]:
        return self._domain.members(candidates)

    def advice(self) -> str:
        policy = self._enforcement.policy
        lines = [
            "A command reported a permission error, and isolation was on. It could write only to:",
            indented(map(one_line, self._access.writable)),
        ]
        if unreadable := [*policy.deny_read, *self._access.also_denied]:
            lines.append(f"It could not read: {one_line(', '.join(unreadable))}")
            if landlock.usable_abi() >= landlock.SOCKETS_ABI:
                lines.append("Nor could it connect to a socket in those places.")
        if not policy.allow_signals and landlock.usable_abi() >= landlock.SIGNALS_ABI:
            lines.append("It could not signal a process outside its sandbox: allow_signals=True allows that.")
        if not policy.allow_tcp:
            lines.append("It could not use TCP (allow_tcp=False).")
        lines.append("To allow more, set isolation = Isolation(allow_write=[...], allow_read=[...]).")
        lines.append("To rule isolation out, rerun with SKYREACH_ISOLATION=off.")
        return "\n".join(lines)

    def close(self) -> None:
        super().close()
        self._domain.close()
