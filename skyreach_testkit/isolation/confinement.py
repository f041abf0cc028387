"""All that the rest of the kit sees of isolation.

Another system needs one file with a class like ``Landlocked``, named below as the back end.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple, Protocol

from ..environment.launch import Launch
from ..environment.pins import Folders
from ..system.procfs import ProcessKey
from .domain import Landlocked
from .policy import Enforcement, Isolation
from .workers import Workers

_BACK_END = Landlocked


class Confinement(Protocol):
    """The isolation of one sandbox."""

    def workers_for(self, launch: Launch, has_processes: Callable[[], bool]) -> Workers:
        """Return the threads that must start this command."""

    def confined(self, candidates: Collection[ProcessKey]) -> set[ProcessKey]:
        """Return the processes that the system vouches for as started by those threads."""

    def advice(self) -> str:
        """Return what to tell someone whose command met a permission error."""

    def close(self) -> None: ...


class _Unconfined:
    """The ``Confinement`` of a sandbox without isolation."""

    def __init__(self) -> None:
        self._workers: Workers | None = None

    def workers_for(self, launch: Launch, has_processes: Callable[[], bool]) -> Workers:
        if self._workers is None:
            self._workers = Workers(None)
        return self._workers

    def confined(self, candidates: Collection[ProcessKey]) -> set[ProcessKey]:
        return set()

    def advice(self) -> str:
        return ""

    def close(self) -> None:
        if self._workers is not None:
            self._workers.close()


class Support(NamedTuple):
    """What this machine can do for a policy."""

    back_end: str | None  # Its name, or None if commands would run free.
    shortfalls: list[str]
    extras: list[str]  # Whether it has each ability that a policy uses where it can, but never requires.


def support_for(policy: Isolation, base: str, project: str) -> Support:
    name = _BACK_END.name()
    shortfalls = _BACK_END.shortfalls(refuse_tcp=not policy.allow_tcp)
    if name is not None:
        shortfalls += _BACK_END.misplaced_folders(policy, base, project)
    return Support(name, shortfalls, _BACK_END.extras())


def enforcement(policy: Isolation | None, mode: str) -> Enforcement | None:
    """Combine a policy with the mode of SKYREACH_ISOLATION. Return None if commands will run free."""
    if policy is not None and not isinstance(policy, Isolation):
        raise TypeError(f"isolation must be an Isolation(...), or None to turn it off, not {policy!r}")
    if policy is None or (mode == "off" and not policy.required):
        return None
    decided = Enforcement(policy, required=policy.required or mode == "required")
    for reason in _BACK_END.shortfalls(refuse_tcp=not policy.allow_tcp):
        decided.report_unenforceable(reason)
    return None if _BACK_END.name() is None else decided


def confine(decided: Enforcement | None, folders: Folders) -> Confinement:
    return _Unconfined() if decided is None else _BACK_END(decided, folders)
