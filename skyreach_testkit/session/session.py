"""An open sandbox, up to its end. Every way of getting a sandbox goes through here."""

import contextlib
import os
import threading
from collections.abc import Callable
from pathlib import Path

from ..builds.finished import UsedBuilds
from ..context import variables
from ..context.findings import Findings
from ..context.opened import OpenedSandbox, working_directory
from ..context.paths import path_placeholders
from ..context.settings import LiveSettings
from ..launch.context import Context
from ..record.secrets import Secrets
from ..snapshots.series import Labels, Snapshots, Surroundings
from ..storage.removal import remove
from ..storage.sandbox_paths import SandboxPaths
from ..system.fakes import refuse_fakes
from ..system.runners import announce
from ..system.signals import ctrl_c_put_off
from ..text.display import KIT_COMMAND, first_few, indented, one_line
from .launcher import Launcher
from .reporting import Reporter

__unittest = __tracebackhide__ = True


class Session:
    """The parts of one sandbox. ``opening.py`` makes it, and ``close`` ends it."""

    def __init__(
        self, opened: OpenedSandbox, settings: LiveSettings, secrets: Secrets, labels: Labels | None
    ) -> None:
        self.opened = opened
        self.settings = settings
        self.findings = Findings(opened.identity, settings.now)
        self.builds = UsedBuilds(opened.paths)
        self.reporter = Reporter(opened, settings, secrets, self.builds)
        self.snapshots = Snapshots(opened, settings, self.findings, labels, self.surroundings)
        self.is_open = True
        self._lock = threading.RLock()
        self._undo = contextlib.ExitStack()
        # The first command makes these. The context outlasts the sandbox, for a snapshot that comes later.
        self._launcher: Launcher | None = None
        self._context: Context | None = None

    def on_close(self, undo: Callable[[], object]) -> None:
        """For a change to the test's own process."""
        self._undo.callback(undo)

    def open_paths(self) -> SandboxPaths:
        if not self.is_open:
            raise RuntimeError("this sandbox has ended: use it inside its test or its `with` block")
        return self.opened.paths

    def private_folder(self, folder: str) -> Path:
        with self._lock:
            if self.is_open and not os.path.lexists(folder):
                os.mkdir(folder, 0o700)
        return Path(folder)

    def launcher(self) -> Launcher:
        if self.opened.is_inherited:
            raise RuntimeError("this sandbox belongs to the process that made it: make another after a fork")
        refuse_fakes("Popen")
        with self._lock:
            self.open_paths()
            if self._launcher is None:
                journal = self.reporter.journal()
                self._launcher = Launcher(self.opened, self.settings, self.findings, journal)
                self._context = self._launcher.context
            return self._launcher

    def take_problems(self) -> str:
        """What must fail the test although nothing has raised yet, such as a call that no stub expected."""
        return "" if self.opened.is_inherited else self.findings.take_problems()

    def conclude(self) -> None:
        """Follows a test that has passed so far, and raises if it left undone what it had to do."""
        if not self.opened.is_inherited:
            self.findings.conclude()

    def report(self, outcome: str, failure: str) -> str:
        """Put the outcome on record, and return what to tell the user. This may be called again."""
        if self.opened.is_inherited:
            return ""
        advice = self._launcher.runner.advice() if self._launcher else ""
        return self.reporter.report(outcome, failure, advice, has_ended=not self.is_open)

    def close(self, outcome: str, failure: str) -> str:
        """End it, keeping it if there is a ``failure``. Return what to tell the user. Only Ctrl-C raises."""
        with ctrl_c_put_off() as presses:
            with self._lock:
                if not self.is_open:
                    return ""
                self.is_open = False
            self._undo.close()
            self.findings.close()
            report = "" if self.opened.is_inherited else self._keep_or_remove(outcome, failure)
            if presses and report:
                announce(f"\n{report}")  # The caller won't get to.
        return report

    def _keep_or_remove(self, outcome: str, failure: str) -> str:
        try:
            self._end_activity()
            if failure or self._keeps_passing() or self.reporter.keep_reason:
                return self.report(outcome, failure)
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
            announce(f"\n{report}")
            raise
        finally:
            self.reporter.close()
            self.opened.lease.release()
            # A test runner may hold on to the test, and so to this, until the whole suite ends.
            self._launcher = None

    def _keeps_passing(self) -> bool:
        variable = self.settings.now().keep_on_fail_env
        if variable == self.opened.keep_variable:
            return self.opened.keeps_passing
        return variables.keep_passing(variable)

    def _end_activity(self) -> None:
        # A test that changed into its sandbox would leave the next test there, or nowhere.
        if f"/{self.opened.paths.name}" in (working_directory() or ""):
            with contextlib.suppress(OSError):
                os.chdir(self.opened.start_folder)
        if self._launcher is not None:
            self._launcher.close()

    def surroundings(self) -> Surroundings:
        opened = self.opened
        context = self._context
        placeholders = self.builds.placeholders()
        placeholders.update(path_placeholders(opened.paths, opened.given_base, opened.project))
        if context is not None:
            placeholders[context.sockets] = "[TMP]"
            placeholders[context.tmp] = "[TMP]"
            placeholders[f"{context.short}/home"] = "[HOME]"
        return Surroundings(
            placeholders=placeholders,
            unique_names=[opened.paths.name, opened.paths.short_name, *self.builds.names()],
            made_in_home=context.made_in_home if context else [],
        )
