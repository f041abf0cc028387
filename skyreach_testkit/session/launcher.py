"""The one way to start a command in a sandbox."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import TYPE_CHECKING, NamedTuple

from ..builds.finished import finished_folders, restore_modes
from ..context.findings import Findings, Severity
from ..context.opened import OpenedSandbox
from ..context.paths import working_folder
from ..context.settings import LiveSettings
from ..isolation.confinement import confine
from ..launch.caches import Caches
from ..launch.context import Context, Launch
from ..launch.environment import Overrides, checked_overrides
from ..launch.lookup import find_git, passed_over
from ..process.conversation import Process, unnoticed_failure_of
from ..process.prompts import answer_prompts
from ..process.result import CommandResult
from ..process.runner import Runner, checked_timeout
from ..process.unnoticed import unread_failure
from ..process.wiring import MAX_OUTPUT, Tty, Wiring
from ..record.journal import Journal
from ..storage.removal import remove_short_paths
from ..system.signals import signals_held
from ..text.arguments import StrPath, as_bytes, as_word, as_words

if TYPE_CHECKING:
    from ..stubs.server import StubServer
    from ..stubs.stub import Stub

__unittest = __tracebackhide__ = True
_LEAST_GIT_TIMEOUT = 60  # A short timeout is meant for the program, and not for a commit.


class Prompts(NamedTuple):
    """Lines to type, each once the program has printed the prompt."""

    prompt: str | re.Pattern[str]
    lines: list[str]
    needed: int  # The program may exit once it has had this many.


@dataclass
class Request:
    """One command, as the test or the kit wants it. The first fields are the keywords of ``Sandbox.run``."""

    args: Iterable[StrPath] = ()
    entry: Iterable[StrPath] = ()
    env: Overrides | None = None
    cwd: StrPath | None = None
    timeout: float | EllipsisType | None = ...
    check: bool = False
    input: str | bytes | None = None
    max_output: int = MAX_OUTPUT
    merge_stderr: bool = False
    tty: Tty = False
    size: tuple[int, int] = (80, 24)
    interactive: bool = False  # The test sends input while the program runs.
    prompts: Prompts | None = None
    readable: Sequence[str] = ()  # More folders that it must be able to read under isolation.
    is_reported: bool = True  # Otherwise the caller judges the result, and puts on record what it likes.
    internal: bool = False  # It is the kit's own, so stubs, aliases and the test's variables don't apply.

    @functools.cached_property
    def wiring(self) -> Wiring:
        """How its streams are connected. This raises if the keywords contradict each other."""
        return Wiring(
            None if self.input is None else as_bytes(self.input, "input"),
            interactive=self.interactive,
            tty=self.tty,
            size=self.size,
            merge_stderr=self.merge_stderr,
            max_output=self.max_output,
        )


class Launcher:
    """Runs or starts each ``Request``. It is made on first use, with the private folders and isolation."""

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

    def run(self, request: Request, launch: Launch | None = None) -> CommandResult:
        """Run a command to its end. ``launch`` is what ``prepare`` gave, if the caller needed that first."""
        launch = launch or self.prepare(request)
        timeout = checked_timeout(request.timeout, self._settings.timeout())
        if request.prompts is None:
            result = self.runner.run(launch, request.wiring, timeout, log=request.is_reported)
        else:
            result = answer_prompts(self.runner, launch, request.wiring, *request.prompts, timeout)
        if request.check:
            result.check_returncode()
        elif result.returncode and request.is_reported:
            self._findings.add(unread_failure(result))
        return result

    def start(self, request: Request) -> Process:
        """Start a command, and return it while it runs."""
        launch = self.prepare(request)
        timeout = checked_timeout(request.timeout, self._settings.timeout())
        job = self.runner.spawn(launch, request.wiring)
        process = Process(self.runner, job, timeout, self._findings.warn)
        self._findings.add(lambda: unnoticed_failure_of(process))
        return process

    def run_git(self, args: list[str], cwd: str | None = None) -> CommandResult:
        """Run the real git for the kit's own purposes, and return its result whatever the exit code."""
        find_git(self.context.project, self.context.parent_environment().get("PATH", os.defpath))
        timeout = self._settings.timeout()
        timeout = None if timeout is None else max(timeout, _LEAST_GIT_TIMEOUT)
        return self.run(Request(["git", *args], cwd=cwd, timeout=timeout, is_reported=False, internal=True))

    def prepare(self, request: Request) -> Launch:
        """Work out the exact program, environment and folder, from the settings as they are now."""
        settings = self._settings
        cwd = self._paths.repo
        if request.cwd is not None:
            cwd = working_folder(self._paths, as_word(request.cwd, "cwd"))
        if request.internal:
            return self.context.prepare(request.args, env={}, cwd=cwd, clock=settings.clock(), internal=True)
        env = {} if request.env is None else request.env
        launch = self.context.prepare(
            request.args,
            entry=as_words(request.entry, "entry") or settings.now().entry,
            env={**checked_overrides(settings.env()), **checked_overrides(env)},
            cwd=cwd,
            clock=settings.clock(),
            stubs=self.context.stubs,
            aliases=settings.aliases(),
            tty=request.wiring.tty,
            size=request.wiring.size,
            caches=self._caches,
        )
        path = launch.env.get("PATH", os.defpath)
        if warning := passed_over(launch.words[0], launch.argv[0], path, self._inherited_path, launch.cwd):
            self._findings.warn(warning)
        return launch.reading([*finished_folders(), *request.readable])

    def stub(self, name: str) -> Stub:
        from ..stubs.server import StubServer  # Only now, so that other tests don't pay for sockets.

        with signals_held(), self._lock:
            if self._stubs is None:
                self._stubs = StubServer(self.context, self._settings.timeout, self._findings.add)
                self._findings.add(self._stubs.problems, Severity.FAILURE)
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
