"""The threads that start one sandbox's commands, and the Landlock domain that binds them.

This is all that the rest of the kit sees of isolation. ``access.py`` says what the rules allow.
"""

import contextlib
import os
from collections.abc import Callable, Collection
from subprocess import DEVNULL, PIPE

from ..environment.launch import Launch
from ..environment.pins import Folders
from ..storage.paths import SHARED_MEMORY
from ..system import procfs
from ..system.features import REAL_POPEN
from ..system.procfs import ProcessKey
from ..text.display import indented, one_line
from . import landlock
from .access import Access, exposed_by_shared_memory
from .policy import Enforcement
from .workers import Workers

_MOVE_THE_FOLDER = (
    f"Move it elsewhere (TEST_REPO_BASE moves the base), or accept that with allow_write=[{SHARED_MEMORY!r}]"
)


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
        self._workers = None


class _Landlocked(Confinement):
    """Keeps the workers restricted by Landlock rules that fit the next command."""

    def __init__(self, enforcement: Enforcement, folders: Folders) -> None:
        super().__init__()
        for reason in exposed_by_shared_memory(enforcement.policy, folders.paths.base, folders.project):
            enforcement.report_unenforceable(reason, cure=_MOVE_THE_FOLDER)
        self._enforcement = enforcement
        self._access = Access(enforcement, folders)
        self._domain = _Domain(enforcement)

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


# The domain that all of one sandbox's processes are in, whatever their rules for files
#
# Landlock's restrictions stack in layers. The outermost is made once for the sandbox, and one thread stays in
# it. That thread starts each pool of workers, which adds the rules for files as a second layer. So a later
# command can signal an earlier daemon even if the rules have changed, but no process outside the sandbox.
#
# No process can leave the domain, whatever it does to its session and its environment, and a thread in a
# domain may look into only those processes that are in it too. So that thread can pick out a daemon that
# nothing else ties to the sandbox. But a thread that is not restricted may look into every stranger. So it is
# believed only if the kernel accepted its restriction, and if, in the same task, it is refused a process that
# the test's own thread has just started and can look into. Any doubt means that a process is not a member.

_PATIENCE = 5.0
_MOST_LISTINGS = 5
# It says when it is ready, and exits when it is told to.
_OUTSIDER = ("/bin/sh", "-c", "echo; read line")


class _Domain:
    """The outermost layer, and the thread that stays in it."""

    def __init__(self, enforcement: Enforcement) -> None:
        self._enforcement = enforcement
        self._made = procfs.now()
        self._is_restricted = False
        self._thread = Workers(self._enter)

    def _enter(self) -> None:
        ruleset = landlock.outer_ruleset(refuse_signals=not self._enforcement.policy.allow_signals)
        with contextlib.closing(ruleset):
            self._is_restricted = self._restrict(ruleset)

    def _restrict(self, ruleset: landlock.Ruleset) -> bool:
        """Put the calling thread under the ruleset, and return whether the kernel has accepted that."""
        try:
            ruleset.restrict_this_thread()
        except OSError as error:
            reason = f"commands run without isolation (Landlock refused: {error})"
            self._enforcement.report_unenforceable(reason)
            return False
        return True

    def new_workers(self, ruleset: landlock.Ruleset) -> Workers:
        """Return workers inside the domain, which go on to restrict themselves to the ruleset."""
        return Workers(lambda: self._restrict(ruleset), starter=self._thread)

    def members(self, candidates: Collection[ProcessKey]) -> set[ProcessKey]:
        """Return the candidates that are certainly in this domain, and any child of one that just exited."""
        with contextlib.suppress(OSError):
            if self._is_restricted and (suspects := self._suspects(candidates)):
                # An id may have passed to another process since the candidates were listed.
                return set(filter(procfs.is_alive, self._confirmed(suspects)))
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
            if all(map(procfs.is_alive, young)):
                break
            # A daemon starts by forking and exiting, and its child may be younger than the list.
            candidates = [status.key for status in procfs.living(since=self._made).values()]
        return suspects

    def _could_be_a_member(self, key: ProcessKey) -> bool:
        # A thread may always look into its own process, which after a fork can be as young as the domain.
        return key.started >= self._made and key.pid != os.getpid()

    def _confirmed(self, suspects: list[ProcessKey]) -> list[ProcessKey]:
        """Return the suspects that the thread can look into while it is refused a process from outside."""
        with REAL_POPEN(_OUTSIDER, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, cwd="/", env={}) as outsider:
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
        """Call ``may_inspect`` for each id on the domain's thread."""
        return self._thread.result_of(lambda: {pid: procfs.may_inspect(pid) for pid in pids}, _PATIENCE)

    def close(self) -> None:
        self._thread.close()
