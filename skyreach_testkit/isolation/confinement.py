"""All that the rest of the kit sees of isolation.

Another system needs one file with a class like ``Landlocked``, named below as the back end.
"""

from collections.abc import Callable
from typing import Protocol

from .. import settings
from ..launch.context import Context, Launch
from .landlocked import Landlocked
from .policy import Enforcement, Isolation
from .workers import Workers

_BACK_END = Landlocked


class Confinement(Protocol):
    """The isolation of one sandbox."""

    def workers_for(self, launch: Launch, has_processes: Callable[[], bool]) -> Workers:
        """The threads that must start this command. A back end may also put a wrapper into its argv."""

    def advice(self) -> str:
        """What to tell someone whose command met a permission error."""

    def close(self) -> None: ...


class _Unconfined:
    """The ``Confinement`` of a sandbox without isolation."""

    _workers: Workers | None = None

    def workers_for(self, launch: Launch, has_processes: Callable[[], bool]) -> Workers:
        self._workers = self._workers or Workers(None)
        return self._workers

    def advice(self) -> str:
        return ""

    def close(self) -> None:
        if self._workers is not None:
            self._workers.close()


def enforcement(policy: Isolation | None) -> Enforcement | None:
    """Combine a policy with SKYREACH_ISOLATION and the system. None means that commands run free."""
    mode = settings.isolation_mode()
    if policy is not None and not isinstance(policy, Isolation):
        raise TypeError(f"isolation must be an Isolation(...), or None to turn it off, not {policy!r}")
    if policy is None or (mode == "off" and not policy.required):
        return None
    decided = Enforcement(policy, required=policy.required or mode == "required")
    for reason in _BACK_END.shortfalls(refuse_tcp=not policy.allow_tcp):
        decided.report_unenforceable(reason)
    return decided if _BACK_END.is_available() else None


def confine(decided: Enforcement | None, context: Context) -> Confinement:
    return _Unconfined() if decided is None else _BACK_END(decided, context)
