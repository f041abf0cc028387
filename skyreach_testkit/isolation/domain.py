"""The Landlock domain that all of one sandbox's processes are in, whatever their rules for files.

Landlock's restrictions stack in layers. The outermost is made once for the sandbox, and one thread stays in
it. That thread starts each pool of workers, which adds the rules for files as further layers. So a later
command can signal an earlier daemon even if the rules have changed, but no process outside the sandbox.

No process can leave the domain, whatever it does to its session and its environment, and a thread in a domain
may look into only those processes that are in it too. So that thread can pick out a daemon that nothing else
ties to the sandbox. But a thread that is not restricted may look into every stranger. So it is believed only
if the kernel accepted its restriction, and if, in the same task, it is refused a process that the test's own
thread has just started and can look into. Any doubt means that a process is not a member.
"""

import contextlib
import os
from collections.abc import Collection
from subprocess import DEVNULL, PIPE, Popen  # By name, since the test may have mocked subprocess.Popen.

from ..system import procfs
from ..system.procfs import ProcessKey
from . import landlock
from .policy import Enforcement
from .workers import Workers

_PATIENCE = 5.0
_MOST_LISTINGS = 5
# It says when it is ready, and exits when it is told to.
_OUTSIDER = ("/bin/sh", "-c", "echo; read line")


class Domain:
    """The outermost layer, and the thread that stays in it."""

    def __init__(self, enforcement: Enforcement) -> None:
        self._enforcement = enforcement
        self._made = procfs.now()
        self._is_restricted = False
        self._thread = Workers(self._enter, grows=False)

    def _enter(self) -> None:
        ruleset = landlock.outer_ruleset(refuse_signals=not self._enforcement.policy.allow_signals)
        with contextlib.closing(ruleset):
            self._is_restricted = self._restrict(ruleset)

    def _restrict(self, ruleset: landlock.Ruleset) -> bool:
        """Put the calling thread under the ruleset, and return whether the kernel has accepted that."""
        try:
            ruleset.restrict_this_thread()
        except OSError as error:
            self._enforcement.report_unenforceable(
                f"commands run without isolation (Landlock refused: {error})"
            )
            return False
        return True

    def new_workers(self, ruleset: landlock.Ruleset) -> Workers:
        """Return workers inside the domain, which go on to restrict themselves to the ruleset."""
        return self._thread.result_of(lambda: Workers(lambda: self._restrict(ruleset)))

    def members(self, candidates: Collection[ProcessKey]) -> set[ProcessKey]:
        """Return the candidates that are certainly in this domain, and any child of one that just exited."""
        suspects = self._suspects(candidates) if self._is_restricted else []
        with contextlib.suppress(OSError):
            # An id may have passed to another process since the candidates were listed.
            return set(filter(_is_alive, suspects and self._confirmed(suspects)))
        return set()

    def _suspects(self, candidates: Collection[ProcessKey]) -> list[ProcessKey]:
        """Return the processes that the thread can look into. Usually there are none, and so no proof."""
        asked: set[ProcessKey] = set()
        suspects: list[ProcessKey] = []
        for _ in range(_MOST_LISTINGS):
            young = [key for key in candidates if self._could_be_a_member(key) and key not in asked]
            if not young:
                break
            asked.update(young)
            answers = self._look_into([key.pid for key in young])
            suspects += [key for key in young if answers.get(key.pid)]
            if all(map(_is_alive, young)):
                break
            # A daemon starts by forking and exiting, and its child may be younger than the list.
            candidates = [status.key for status in procfs.living(since=self._made).values()]
        return suspects

    def _could_be_a_member(self, key: ProcessKey) -> bool:
        # A thread may always look into its own process, which after a fork can be as young as the domain.
        return key.started >= self._made and key.pid != os.getpid()

    def _confirmed(self, suspects: list[ProcessKey]) -> list[ProcessKey]:
        """Return the suspects that the thread can look into while it is refused a process from outside."""
        with Popen(_OUTSIDER, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, cwd="/", env={}) as outsider:
            assert outsider.stdout is not None
            try:
                # Until its exec is complete, the kernel may refuse a look for reasons of its own.
                outsider.stdout.readline()
                was_open = procfs.may_inspect(outsider.pid)
                answers = self._look_into([outsider.pid, *(key.pid for key in suspects)])
                is_open = procfs.may_inspect(outsider.pid)
            finally:
                outsider.communicate(b"\n")
        if was_open and is_open and answers.get(outsider.pid) is False:
            return [key for key in suspects if answers.get(key.pid)]
        return []

    def _look_into(self, pids: list[int]) -> dict[int, bool | None]:
        """Call ``may_inspect`` for each id on the domain's thread. The answer is empty if that failed."""
        with contextlib.suppress(OSError):
            return self._thread.result_of(lambda: {pid: procfs.may_inspect(pid) for pid in pids}, _PATIENCE)
        return {}

    def close(self) -> None:
        self._thread.close()


def _is_alive(key: ProcessKey) -> bool:
    status = procfs.status(key.pid)
    return status is not None and status.key == key and status.alive
