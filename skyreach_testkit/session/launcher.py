"""The one way to start a command in a sandbox."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections.abc import Container
from dataclasses import replace
from typing import TYPE_CHECKING

from ..builds.finished import UsedBuilds, finished_folders, restore_modes
from ..environment.inheritance import XDG_FOLDERS, named_home, real_homes
from ..environment.launch import Command, Environment, Launch
from ..environment.layers import (
    BACK_TO_PRIVATE_HOME,
    GivenEnv,
    Overrides,
    Wishes,
    checked_overrides,
    moved_folders,
    tests_temporary_folders,
)
from ..environment.lookup import find_git
from ..environment.pins import Folders, without_colour
from ..files.tree import working_directory
from ..isolation.confinement import confine
from ..process.crashes import unread_failure
from ..process.result import CommandResult
from ..process.runner import Runner
from ..process.streams import USUAL_SIZE
from ..record.echo import CommandEcho
from ..record.journal import Journal
from ..record.secrets import Secrets
from ..settings import variables
from ..settings.findings import Findings, Severity
from ..settings.keywords import LiveSettings, OpenedSandbox, Request
from ..settings.paths import is_in_sandbox, names_sandbox, working_folder
from ..storage.removal import remove_short_paths
from ..system import conventions, features, programs, slashed
from ..system.signals import signals_held
from ..text.arguments import as_command, as_word, checked_timeout
from ..text.display import one_line

if TYPE_CHECKING:
    from ..process.conversation import Process
    from ..stubs.server import StubServer
    from ..stubs.stub import Stub

_LEAST_GIT_TIMEOUT = 60  # A short timeout is meant for the program, and not for a commit.
_KITS_OWN_IN_HOME = {".tool-versions", *conventions.HOME_FOLDERS}  # A layout from a build has them too.
_LATE_CLOCK = (
    "this set_clock had no effect: a program keeps the clock that it started with, and no command started "
    "after it.\nCall set_clock before spawn, or start the program again."
)


class Launcher:
    """Runs or starts each ``Request``. It is made on first use, with the private folders and isolation."""

    def __init__(
        self,
        opened: OpenedSandbox,
        settings: LiveSettings,
        findings: Findings,
        journal: Journal,
        secrets: Secrets,
        builds: UsedBuilds,
    ) -> None:
        try:
            self.folders = Folders(opened.paths, opened.project, real_homes(opened.environ.baseline))
            confinement = confine(opened.enforcement, self.folders)
            self.runner = Runner(opened.paths.marker, confinement, journal.started, journal.note)
        except BaseException:
            with contextlib.suppress(OSError):
                remove_short_paths(opened.paths)
            raise
        self._opened = opened
        self._settings = settings
        self._builds = builds
        restore_modes()
        self._findings = findings
        self._commands_of_the_test = 0
        self._secrets = secrets
        self.environment = Environment(
            self.folders, opened.start_folder, opened.environ, journal.without_secrets
        )
        self._stubs: StubServer | None = None
        self._lock = threading.Lock()

    def run(self, request: Request, launch: Launch | None = None) -> CommandResult:
        """Run a command to its end. ``launch`` is what ``prepare`` gave, if the caller needed that first."""
        launch = launch or self.prepare(request)
        timeout = checked_timeout(request.timeout, self._settings.timeout())
        if request.prompts is None:
            result = self.runner.run(launch, request.wiring, timeout, log=request.is_reported)
        else:
            from ..process.conversation import answer_prompts  # Only now, so that others don't pay for it.

            result = answer_prompts(self.runner, launch, request.wiring, *request.prompts, timeout)
        if result.returncode and request.is_reported:
            settings = self._settings
            warning = unread_failure(result, is_strict=lambda: settings.now().strict)
            self._findings.add(warning, subject=weakref.ref(result))
        if request.check:
            result.check_returncode()
        return result

    def start(self, request: Request) -> Process:
        """Start a command, and return it while it runs."""
        # Only now, so that other tests don't pay for it.
        from ..process.conversation import Process, held_result_of, unnoticed_failure_of

        launch = self.prepare(request)
        timeout = checked_timeout(request.timeout, self._settings.timeout())
        job = self.runner.spawn(launch, request.wiring)
        process = Process(self.runner, job, timeout, self._findings.warn)
        self._findings.add(lambda: unnoticed_failure_of(process), subject=lambda: held_result_of(process))
        self._settings.on_set_clock = self._watch_late_clock
        return process

    def run_git(self, args: list[str], cwd: str) -> CommandResult:
        """Run the real git for ``sandbox.git``, with the configuration that the test's commands have."""
        self._commands_of_the_test += 1
        opened = self._opened
        moved = moved_folders(opened.paths, opened.environ, self._settings.own_env())
        env = {"XDG_CONFIG_HOME": moved.get("XDG_CONFIG_HOME")}
        with contextlib.suppress(ValueError):  # The real home is never handed out.
            env["HOME"] = opened.paths.moved_home() or "{home}"
        return self.ask_git(args, cwd, env)

    def ask_git(self, args: list[str], cwd: str | None = None, env: Overrides | None = None) -> CommandResult:
        """Run the real git for the kit's own purposes, and return its result whatever the exit code."""
        find_git(self.folders.project, self._opened.environ.environ().get("PATH", programs.DEFAULT_PATH))
        timeout = self._settings.timeout()
        timeout = None if timeout is None else max(timeout, _LEAST_GIT_TIMEOUT)
        return self.run(Request(["git", *args], (), env, cwd, timeout, is_reported=False, internal=True))

    def prepare(self, request: Request) -> Launch:
        """Work out the exact program, environment and folder, from the settings as they are now."""
        settings = self._settings
        cwd = self._start_folder(request)
        writable = tests_temporary_folders(self.folders, self._opened.environ)
        if request.internal:
            wishes = Wishes(
                [GivenEnv(checked_overrides(request.env or {}))], settings.clock(), is_internal=True
            )
            return replace(self.environment.prepare(Command(request.args, cwd), wishes), writable=writable)
        self._commands_of_the_test += 1
        command = Command(
            request.args,
            cwd,
            entry=as_command(request.entry, "entry", is_entry=True) or settings.now().entry,
            stubs=self.folders.stubs if features.has("stubs") else None,
            aliases=settings.aliases(),
        )
        wishes = self._wishes(request)
        launch = self.environment.prepare(command, wishes)
        if laid_out := self._opened.plan.home.keys() - _KITS_OWN_IN_HOME:
            self._check_that_it_sees_the_layout(launch, laid_out, own=wishes.envs[-1].variables)
        settings.homes_used.append(slashed.join(cwd, named_home(launch.env) or self._opened.paths.home))
        if request.is_reported and variables.wants_echo():
            request.wiring.listener = CommandEcho(self._secrets, launch.command_line)
        self._builds.use_those_named_in([*launch.argv, *launch.programs, *launch.env.values()])
        readable = [*launch.readable, *finished_folders(), *request.readable]
        return replace(launch, readable=readable, writable=writable)

    def _check_that_it_sees_the_layout(self, launch: Launch, laid_out: set[str], own: Container[str]) -> None:
        """Object if the test has moved a folder in which the layout has files, for all of its commands.

        ``laid_out`` has the layout's paths from ``~/``, and ``own`` the variables of this command's ``env=``.
        """
        from_fixtures = self._opened.environ.moved_before_opening
        home = "" if "HOME" in own else named_home(launch.env)
        if home and slashed.realpath(home) != slashed.realpath(self._opened.paths.home):
            message = (
                f"the layout has files under '~/', but the test has moved HOME to {one_line(home)}, so "
                "commands don't see them: write them below sandbox.home yourself, or " + BACK_TO_PRIVATE_HOME
            )
            if home == named_home(from_fixtures):
                raise ValueError(message)
            # A test that moves it after the opening may mean to hide the class's files from its commands.
            if not self._settings.homes_used:
                self._findings.warn(message)
        for name in from_fixtures.keys() & XDG_FOLDERS.keys():
            is_in_force = name not in own and launch.env.get(name) == from_fixtures[name]
            if is_in_force and any(path.startswith(f"{XDG_FOLDERS[name]}/") for path in laid_out):
                raise ValueError(
                    f"the layout has files under '~/{XDG_FOLDERS[name]}/', but the test has moved {name} to "
                    f"{one_line(from_fixtures[name])}, so commands don't see them: write them there, "
                    f'or unset it with command_env = {{"{name}": None}}'
                )

    def _wishes(self, request: Request) -> Wishes:
        wiring = request.wiring
        # A program on a terminal must ask that for its size, and would ignore a resize if it had COLUMNS.
        tells_size = wiring.size is not USUAL_SIZE and "stdout" not in wiring.on_terminal
        return Wishes(
            [self._settings.own_env(), GivenEnv.of({} if request.env is None else request.env, os.environ)],
            self._settings.clock(),
            size=wiring.size if tells_size else None,
            more_pins=without_colour(wiring.tty) if request.force_color_off else {},
        )

    def _start_folder(self, request: Request) -> str:
        """Return ``cwd``, or the test's working directory if that is in the sandbox, or the repo."""
        if request.cwd is not None:
            return working_folder(self._opened.paths, as_word(request.cwd, "cwd"))
        folder = None if request.internal else working_directory()
        if folder and names_sandbox(self._opened.paths, folder) and is_in_sandbox(self._opened.paths, folder):
            return folder
        return self._opened.paths.repo

    def _watch_late_clock(self) -> None:
        """Warn at the end if no command starts after this ``set_clock``, which follows a ``spawn``."""
        started = self._commands_of_the_test
        self._findings.add(lambda: _LATE_CLOCK if self._commands_of_the_test == started else "")

    def stub(self, name: str) -> Stub:
        features.require("stubs")
        from ..stubs.server import StubServer  # Only now, so that other tests don't pay for sockets.

        with signals_held(), self._lock:
            if self._stubs is None:
                self._stubs = StubServer(self.environment, self._settings.timeout, self._findings.add)
                self._findings.add(self._stubs.problems, Severity.FAILURE)
            stub = self._stubs.stub(name)
            with contextlib.suppress(FileNotFoundError):  # The next command reports a missing program.
                self.environment.refresh_aliases()
            return stub

    def close(self) -> None:
        try:
            self.runner.close()
        finally:
            if self._stubs is not None:
                self._stubs.close()
            self.environment.close()
            self._settings.on_set_clock = lambda: None
            remove_short_paths(self._opened.paths)
