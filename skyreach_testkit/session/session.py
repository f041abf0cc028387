"""An open sandbox, up to its end.

There is one ending, of two calls: ``judge`` raises what the kit has found, and ``close`` keeps or removes the
sandbox. Before those, ``running.py`` or a build puts into ``verdict`` how the test has fared.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ..builds.finished import UsedBuilds
from ..environment.layers import moved_folders
from ..environment.pins import Folders
from ..files.tree import working_directory
from ..record.secrets import Secrets
from ..settings.findings import Findings
from ..settings.identity import runner
from ..settings.keywords import LiveSettings, OpenedSandbox
from ..settings.outcome import Outcome, Verdict
from ..settings.paths import Surroundings, names_sandbox, path_placeholders
from ..storage import watcher
from ..storage.paths import SandboxPaths
from ..storage.removal import remove
from ..system.features import refuse_fakes
from ..system.signals import signals_held
from ..text.display import KIT_COMMAND, first_few, indented, one_line, say

if TYPE_CHECKING:
    from ..snapshots.redact import Redaction
    from ..snapshots.series import Labels, Snapshots
    from .launcher import Launcher

_open_sessions: list[Session] = []


class Session:
    """The parts of one sandbox. ``opening.py`` makes it, and ``close`` ends it."""

    def __init__(
        self,
        opened: OpenedSandbox,
        settings: LiveSettings,
        secrets: Secrets,
        own_rules: list[Redaction],
        labels: Labels | None,
    ) -> None:
        from .reporting import Reporter  # Only now, so that a run without sandboxes doesn't pay for it.

        self.opened = opened
        self.settings = settings
        self.secrets = secrets
        self.findings = Findings(opened.identity, settings.now)
        self.builds = UsedBuilds(opened.paths)
        self.verdict = Verdict()
        self.reporter = Reporter(opened, settings, secrets, self.builds, self.verdict)
        self._own_rules = own_rules
        self._labels = labels
        self.is_open = True
        self._lock = threading.RLock()
        self._undo = contextlib.ExitStack()
        # The first command makes these. The folders outlast the sandbox, for a snapshot that comes later.
        self._launcher: Launcher | None = None
        self._folders: Folders | None = None
        _open_sessions.append(self)

    @functools.cached_property
    def snapshots(self) -> Snapshots:
        from ..snapshots.series import Snapshots  # Only now, so that other tests don't pay for it.

        return Snapshots(
            self.opened,
            self.settings,
            self.findings,
            self.secrets,
            self._own_rules,
            self._labels,
            self.surroundings,
        )

    def on_close(self, undo: Callable[[], object]) -> None:
        """Have ``close`` undo a change that the sandbox made to the test's own process."""
        self._undo.callback(undo)

    def open_paths(self) -> SandboxPaths:
        """Return the sandbox's paths, or raise if it has ended."""
        if not self.is_open:
            raise RuntimeError("this sandbox has ended: use it inside its test or its `with` block")
        return self.opened.paths

    def moved_folders(self) -> dict[str, str]:
        """Return the folders that the test has given its commands in ``os.environ``, by their names."""
        return moved_folders(self.opened.paths, self.opened.environ, self.settings.own_env())

    def private_folder(self, folder: str) -> Path:
        """Return the home or the temp folder, which is made on first use."""
        with self._lock:
            if self.is_open and not os.path.lexists(folder):
                os.mkdir(folder, 0o700)
        return Path(folder)

    def launcher(self) -> Launcher:
        if self.opened.is_inherited:
            raise RuntimeError("this sandbox belongs to the process that made it: make another after a fork")
        refuse_fakes("Popen")
        with signals_held(), self._lock:
            self.open_paths()
            if self._launcher is None:
                from .launcher import Launcher  # Only now, so that other tests don't pay for it.

                journal = self.reporter.journal()
                # Before isolation restricts any thread. A sandbox without commands has nothing to clear up.
                watcher.watch(watcher.SANDBOX, self.opened.paths.parts)
                self._launcher = Launcher(
                    self.opened, self.settings, self.findings, journal, self.secrets, self.builds
                )
                self._folders = self._launcher.folders
            return self._launcher

    def judge(self, *, has_passed: bool, test_goes_on: bool = False) -> None:
        """Raise the failures that the kit has found and not raised yet, such as a call that no stub expected.

        ``has_passed`` says that the test has passed so far, and will do no more. Then its warnings are issued
        too, and it fails for what it left undone. ``test_goes_on`` says that it may still read a result.
        """
        if self.opened.is_inherited:
            return
        if failures := self.findings.take_failures():
            raise self.findings.failure(f"{failures}\n\n{self.snapshots.updates.take_back()}".rstrip())
        if has_passed:
            self.findings.conclude(test_goes_on=test_goes_on)

    def begin_test(self) -> None:
        """Have the next report, and the numbering of snapshots, start here."""
        for job in self._launcher.runner.running() if self._launcher else ():
            job.streams.output.mark()
        self.reporter.reported_up_to = self.reporter.position()
        self.verdict.shown_commands.clear()  # The next failure is read by itself.
        if "snapshots" in vars(self):
            self.snapshots.begin_test()

    def record(self) -> str:
        """Put the outcome so far on record. Return what isolation allowed, for a report."""
        permissions = ""
        if self._launcher is not None:
            permissions = self._launcher.runner.confinement.advice()
            for job in self._launcher.runner.running():
                with job.lock:
                    so_far = None if job.result else job.result_so_far(since_mark=True)
                if so_far is not None:
                    self.reporter.journal().still_running(job.launch, so_far)
        self.reporter.record(permissions, has_ended=not self.is_open)
        return permissions

    def report(self) -> str:
        """Put the outcome on record, and return what the user hasn't been told yet."""
        # Closing has put these in the journal.
        notes = self._launcher.runner.later_output() if self._launcher and self.is_open else []
        left_out = self._launcher.environment.note_on_secrets() if self._launcher else ""
        return self.reporter.report(self.record(), notes, left_out)

    def close(self) -> str:
        """End it, and keep it if the test has failed. Return what to tell the user. Only Ctrl-C raises."""
        with signals_held() as presses:
            with self._lock:
                if not self.is_open:
                    return ""
                self.is_open = False
            _open_sessions.remove(self)
            self._undo.close()
            self.findings.close()
            report = "" if self.opened.is_inherited else self._keep_or_remove()
            if presses and report:
                runner.announce(f"\n{report}")  # The caller won't get to.
        return report

    def _keep_or_remove(self) -> str:
        try:
            self._end_activity()
            is_wanted = self.verdict.failure or self.reporter.keep_reason
            if is_wanted or self.opened.keeps_passing(self.settings.now().keep_on_fail_env):
                return self.report()
            self.reporter.close()  # Windows can't remove a file that is open.
            problems = indented(map(one_line, first_few(remove(self.opened.paths))))
            return f"Sandbox not removed:\n{problems}\n{self.reporter.whereabouts()}" if problems else ""
        except BaseException as error:
            report = (
                f"Sandbox preserved at {one_line(self.opened.paths.repo)}/\n"
                "The kit could not finish with it: "
                f"{error!r}. If any of its processes still run, `{KIT_COMMAND} clean` ends them."
            )
            if isinstance(error, Exception):
                return report
            runner.announce(f"\n{report}")
            raise
        finally:
            self.reporter.close()
            self.opened.lease.release()
            watcher.forget(watcher.SANDBOX, self.opened.paths.parts)
            # A test runner may hold on to the test, and so to this, until the whole suite ends.
            self._launcher = None

    def _end_activity(self) -> None:
        """Leave the sandbox's folders, and end its processes."""
        # A test that changed into its sandbox would leave the next test there, or in a deleted folder.
        folder = working_directory()
        if folder is None or names_sandbox(self.opened.paths, folder):
            start = self.opened.start_folder
            with contextlib.suppress(OSError):
                os.chdir(start if os.path.isdir(start) else self.opened.project)
        if self._launcher is not None:
            self._launcher.close()

    def surroundings(self) -> Surroundings:
        """Return the paths and names that differ from run to run, for snapshots."""
        opened = self.opened
        folders = self._folders
        placeholders = self.builds.placeholders()
        placeholders.update(path_placeholders(opened.paths, opened.given_base, opened.project))
        if folders is not None:
            placeholders[folders.sockets] = "[TMP]"
            placeholders[folders.tmp] = "[TMP]"
            placeholders[f"{folders.short}/home"] = "[HOME]"
        return Surroundings(
            placeholders=placeholders,
            unique_names=[opened.paths.name, opened.paths.short_name, *self.builds.names()],
        )


def session_at(repo: str | os.PathLike[str]) -> Session:
    """Return the open sandbox that has this repo."""
    wanted = os.path.realpath(repo)
    for session in _open_sessions.copy():
        if os.path.realpath(session.opened.paths.repo) == wanted:
            return session
    raise ValueError(
        f"{os.fspath(repo)!r} is not the path of a live sandbox: "
        "pass the path that with_temp_repo() gave, inside its block"
    )


@atexit.register
def _close_abandoned() -> None:
    """Close the sandboxes that are still open. Ctrl-C can land between a test's end and ``close``."""
    for session in _open_sessions.copy():
        session.verdict.note(Outcome.INTERRUPTED, "The process ended while the sandbox was open.\n")
        if report := session.close():
            say(report)
