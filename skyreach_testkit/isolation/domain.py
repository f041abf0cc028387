"""Isolation on Linux: keeps a sandbox's workers restricted by Landlock rules that fit the next command."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection
from subprocess import DEVNULL, PIPE, Popen  # By name, since the test may have mocked subprocess.Popen.

from ..environment.launch import Launch
from ..environment.pins import Folders
from ..storage.paths import SHARED_MEMORY
from ..system import procfs
from ..system.procfs import ProcessKey
from ..text.display import indented, one_line
from . import landlock
from .access import Access, exposed_by_shared_memory
from .landlock import Ruleset, refusal
from .policy import Enforcement, Isolation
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

    def __init__(self, enforcement: Enforcement, folders: Folders) -> None:
        # A repo is two folders below the base.
        base = os.path.dirname(os.path.dirname(folders.paths.repo))
        for reason in self.misplaced_folders(enforcement.policy, base, folders.project):
            enforcement.report_unenforceable(reason, cure=_MOVE_THE_FOLDER)
        self._enforcement = enforcement
        self._access = Access(enforcement.policy, folders, base)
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


# One set of Landlock rules in force: the threads that it binds, and the processes that they started.
#
# The kernel calls that a domain. No process can leave its domain, whatever it does to its session and its
# environment, and a thread in a domain may look into only those processes that are in it too. So a worker can
# pick out a daemon that nothing else ties to the sandbox.
#
# But a thread that is not restricted may look into every stranger. So a worker is believed only if the kernel
# accepted its restriction, and if, in the same task, it is refused a process that the test's own thread has
# just started and can look into. Any doubt means that a process is not a member.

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


# Keeps a sandbox's commands from signalling processes that aren't the sandbox's.
#
# Landlock's restrictions stack in layers, and a process may signal those that share the layer with the scope.
# A sandbox gets new file rules from time to time, and a later command must still be able to stop an earlier
# daemon. So the scope is an outer layer that lasts, and each set of file rules is a layer inside it.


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
