"""Keeps a sandbox's commands from signalling processes that aren't the sandbox's.

Landlock's restrictions stack in layers, and a process may signal those that share the layer with the scope.
A sandbox gets new file rules from time to time, and a later command must still be able to stop an earlier
daemon. So the scope is an outer layer that lasts, and each set of file rules is a layer inside it.
"""

from collections.abc import Callable

from . import landlock
from .policy import Enforcement
from .workers import Workers


class SignalScope:
    """One thread in the outer layer. The workers that it starts inherit that layer."""

    def __init__(self, enforcement: Enforcement) -> None:
        self._enforcement = enforcement
        self._thread = Workers(self._restrict, grows=False)

    def _restrict(self) -> None:
        ruleset = landlock.signal_ruleset()
        try:
            ruleset.restrict_this_thread()
        except OSError as error:
            self._enforcement.report_unenforceable(landlock.refusal(error))
        finally:
            ruleset.close()

    def new_workers(self, restrict: Callable[[], None]) -> Workers:
        """Return workers inside the scope, which go on to restrict themselves further."""
        made: list[Workers] = []
        errors: list[BaseException | None] = []
        with self._thread.doing(lambda: made.append(Workers(restrict)), done=errors.append):
            pass
        if errors[0] is not None:
            raise errors[0]
        return made[0]

    def close(self) -> None:
        self._thread.close()
