"""One set of Landlock rules in force: the threads that it binds, and the processes that they started.

The kernel calls that a domain. No process can leave its domain, whatever it does to its session and its
environment, and a thread in a domain may look into only those processes that are in it too. So a worker can
pick out a daemon that nothing else ties to the sandbox.

But a thread that is not restricted may look into every stranger. So a worker is believed only if the kernel
accepted its restriction, and if, in the same task, it is refused a process that the test's own thread has
just started and can look into. Any doubt means that a process is not a member.
"""

import os
from collections.abc import Collection
from subprocess import DEVNULL, PIPE, Popen  # By name, since the test may have mocked subprocess.Popen.

from ..system import procfs
from ..system.processes import ProcessKey
from .landlock import Ruleset, refusal
from .policy import Enforcement
from .scope import SignalScope
from .workers import Workers

_PATIENCE = 5.0
_MOST_LISTINGS = 5
# It says when it is ready, and exits when it is told to.
_OUTSIDER = ("/bin/sh", "-c", "echo; read line")


class Domain:
    """Worker threads that restrict themselves to a ruleset. Closing this closes the ruleset too."""

    def __init__(self, ruleset: Ruleset, enforcement: Enforcement, scope: SignalScope | None) -> None:
        self._ruleset = ruleset
        self._enforcement = enforcement
        self._made = procfs.now()
        self._is_restricted = False
        try:
            self.workers = scope.new_workers(self._restrict) if scope else Workers(self._restrict)
        except BaseException:
            ruleset.close()
            raise

    def _restrict(self) -> None:
        try:
            self._ruleset.restrict_this_thread()
        except OSError as error:
            self._enforcement.report_unenforceable(refusal(error))
        else:
            self._is_restricted = True

    def members(self, candidates: Collection[ProcessKey]) -> set[ProcessKey]:
        """Return the candidates that are certainly in this domain, and any child of one that just exited."""
        if not self._is_restricted:
            return set()
        suspects = self._suspects(candidates)
        if not suspects:
            return set()
        try:
            confirmed = self._confirmed(suspects)
        except OSError:
            return set()
        # An id may have passed to another process since the candidates were listed.
        return set(filter(_is_alive, confirmed))

    def _suspects(self, candidates: Collection[ProcessKey]) -> list[ProcessKey]:
        """Return the processes that a worker can look into. Usually there are none, and no proof is due."""
        asked: set[ProcessKey] = set()
        suspects: list[ProcessKey] = []
        for _ in range(_MOST_LISTINGS):
            young = [key for key in candidates if self._could_be_a_member(key) and key not in asked]
            if not young:
                break
            asked.update(young)
            answers = self._ask_a_worker([key.pid for key in young])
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
        """Return the suspects that a worker can look into while it is refused a process from outside."""
        with Popen(_OUTSIDER, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, cwd="/", env={}) as outsider:
            assert outsider.stdout is not None
            try:
                # Until its exec is complete, the kernel may refuse a look for reasons of its own.
                outsider.stdout.readline()
                was_open = procfs.may_inspect(outsider.pid)
                answers = self._ask_a_worker([outsider.pid, *(key.pid for key in suspects)])
                is_open = procfs.may_inspect(outsider.pid)
            finally:
                outsider.communicate(b"\n")
        if was_open and is_open and answers.get(outsider.pid) is False:
            return [key for key in suspects if answers.get(key.pid)]
        return []

    def _ask_a_worker(self, pids: list[int]) -> dict[int, bool | None]:
        """Call ``may_inspect`` for each id on one restricted thread. The answer is empty if that failed."""
        answers: dict[int, bool | None] = {}

        def look() -> None:
            answers.update({pid: procfs.may_inspect(pid) for pid in pids})

        with self.workers.doing(look, done=lambda error: None, patience=_PATIENCE):
            pass
        return answers

    def close(self) -> None:
        self.workers.close()
        self._ruleset.close()


def _is_alive(key: ProcessKey) -> bool:
    status = procfs.status(key.pid)
    return status is not None and status.key == key and status.alive
