"""What only a sandbox that runs commands needs: its private folders, its runner, its caches and its stubs."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterable
from types import EllipsisType
from typing import TYPE_CHECKING

from ..builds.finished import finished_folders, restore_modes
from ..context.findings import Findings
from ..context.opened import OpenedSandbox
from ..context.paths import working_folder
from ..context.settings import LiveSettings
from ..isolation.confinement import confine
from ..launch.caches import Caches
from ..launch.context import Context, Launch
from ..launch.environment import Overrides, checked_overrides
from ..launch.lookup import passed_over
from ..process.result import CommandResult
from ..process.runner import Runner, checked_timeout
from ..process.unnoticed import unread_failure
from ..process.wiring import Wiring
from ..record.journal import Journal
from ..storage.removal import remove_short_paths
from ..text.arguments import StrPath, as_word, as_words

if TYPE_CHECKING:
    from ..stubs.server import StubServer
    from ..stubs.stub import Stub

__unittest = True


class Launcher:
    """Works out one sandbox's commands from its settings as they are at that moment."""

    def __init__(
        self, opened: OpenedSandbox, settings: LiveSettings, findings: Findings, journal: Journal
    ) -> None:
        env = checked_overrides(settings.env())
        try:
            self.context = Context(opened.paths, opened.project, opened.start_folder, opened.environ, env)
            self.runner = Runner(opened.paths.marker, confine(opened.enforcement, self.context), journal)
        except BaseException:
            with contextlib.suppress(OSError):
                remove_short_paths(opened.paths)
            raise
        self._paths = opened.paths
        self._inherited_path = opened.environ.at_opening.get("PATH", os.defpath)
        self._settings = settings
        restore_modes()
        self._findings = findings
        self._journal = journal
        self._caches = Caches(opened.paths)
        self._stubs: StubServer | None = None
        self._lock = threading.Lock()

    def prepare(
        self,
        args: Iterable[StrPath],
        entry: Iterable[StrPath],
        env: Overrides | None,
        cwd: StrPath | None,
        wiring: Wiring,
    ) -> Launch:
        settings = self._settings
        start = as_words(entry, "entry") or settings.now().entry
        rest = as_words(args, "args")
        variables = {**checked_overrides(settings.env()), **checked_overrides({} if env is None else env)}
        aliases = settings.aliases()
        launch = self.context.prepare(
            rest,
            entry=start,
            env=variables,
            cwd=self._paths.repo if cwd is None else working_folder(self._paths, as_word(cwd, "cwd")),
            clock=settings.clock(),
            stubs=self.context.stubs,
            aliases=aliases,
            tty=wiring.tty,
            size=wiring.size,
            caches=self._caches,
        )
        path = launch.env.get("PATH", os.defpath)
        if warning := passed_over(launch.words[0], launch.argv[0], path, self._inherited_path, launch.cwd):
            self._findings.warn(warning)
        return launch.reading(finished_folders())

    def timeout(self, given: float | EllipsisType | None) -> float | None:
        return checked_timeout(given, self._settings.timeout())

    def hand_over(self, result: CommandResult, *, check: bool) -> CommandResult:
        """Each result of a command that ran to its end reaches the test through here."""
        if check:
            result.check_returncode()
        elif result.returncode:
            self._findings.warn_at_end(unread_failure(result))
        return result

    def stub(self, name: str) -> Stub:
        from ..stubs.server import StubServer  # Only now, so that other tests don't pay for sockets.

        with self._lock:
            if self._stubs is None:
                self._stubs = StubServer(self.context, self._settings.timeout, self._findings.warn_at_end)
                self._findings.add_source(self._stubs.take_problems)
            return self._stubs.stub(name)

    def close(self) -> None:
        try:
            self.runner.close()
        finally:
            if self._stubs is not None:
                self._stubs.close()
            self.context.aliases.withhold_secrets(self._journal.without_secrets)
            self._caches.close()
            remove_short_paths(self._paths)
