"""The sandbox as a test sees it."""

from __future__ import annotations

import os
import re
import traceback
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from types import EllipsisType, TracebackType
from typing import TYPE_CHECKING, Any

from .. import settings
from ..files.layout import EMPTY_LAYOUT, Layout
from ..isolation.policy import DEFAULT_ISOLATION, Isolation, enforcement
from ..launch.clock import Clock
from ..launch.context import Launch
from ..launch.environment import Overrides, checked_overrides
from ..process.conversation import Process
from ..process.prompts import answer_prompts
from ..process.result import CommandResult
from ..process.runner import MAX_OUTPUT, checked_timeout
from ..system.runners import NOT_FAILURES, outcome_of
from ..text.arguments import StrPath, as_bytes, as_word, as_words
from ..text.display import announce, say
from ..text.parsing import parse_json, parse_jsonl, parse_yaml
from . import paths as files
from .git_guard import check_stays_inside
from .git_seed import MISSING_GIT
from .origin import Origin
from .session import Lifetime

if TYPE_CHECKING:
    from ..stubs.stub import Stub

__unittest = True

_live: dict[str, Sandbox] = {}


class Sandbox:
    """A repo of its own on disk for the length of a ``with`` block. An exception, but a skip, keeps it."""

    def __init__(
        self,
        title: str | None = None,
        *,
        suite: str | None = None,
        layout: Layout = EMPTY_LAYOUT,
        init_git: bool = False,
        keep_on_fail_env: str = settings.KEEP_VARIABLE,
        project_root: StrPath | None = None,
        env: Overrides | None = None,
        timeout: float | None = 60,
        isolation: Isolation | None = DEFAULT_ISOLATION,
    ) -> None:
        if not isinstance(layout, Layout):
            raise TypeError(f"layout must be a Layout, not a {type(layout).__name__}: write Layout({{...}})")
        self.env: dict[str, StrPath | None] = {**checked_overrides({} if env is None else env)}
        self._origin = Origin.of_caller()
        self._title, self._suite, self._layout, self._init_git = title, suite, layout, init_git
        self._keep_variable, self._chosen_root, self._isolation = keep_on_fail_env, project_root, isolation
        self._timeout = checked_timeout(timeout)
        self._clocks: list[Clock] = []
        self._started: Lifetime | None = None

    def __enter__(self) -> Sandbox:
        if self._started is not None:
            raise RuntimeError("a Sandbox can be entered only once: make a new one")
        self._keep_passing = settings.keep_passing(self._keep_variable)
        self.project_root = self._origin.project_root(self._chosen_root)
        self._started = Lifetime(
            self._origin,
            base_folder=str(settings.base_folder(self.project_root)),
            suite=str(self._suite or self._origin.suite),
            title=str(self._origin.function if self._title is None else self._title),
            plan=self._layout._plan,
            init_git=self._init_git,
            project=str(self.project_root),
            enforcement=enforcement(self._isolation),
        )
        _live[self._started.place.repo] = self
        return self

    def __exit__(
        self, error_type: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        problems, outcome = self._life.take_stub_problems(), outcome_of(error)
        if error is not None and outcome not in NOT_FAILURES:
            report = self._close(outcome, "".join(traceback.format_exception(error)) + problems)
            if report:
                say(f"{problems}\n\n{report}".lstrip())
        elif problems:
            say(self._close("failed", f"AssertionError: {problems}\n"))
            raise AssertionError(problems)
        elif report := self._close(outcome, ""):
            announce(report)

    @property
    def path(self) -> Path:
        return Path(self._life.place.repo)

    @property
    def home(self) -> Path:
        return Path(self._life.home())

    def write(self, path: StrPath, content: object) -> Path:
        """Create or replace a file, with any kind of content that a layout takes."""
        self._life.check_open()
        return files.write(self._life.place, as_word(path, "path"), content)

    def read_json(self, path: StrPath) -> Any:
        return parse_json(*files.read(self._life.place, as_word(path, "path")))

    def read_jsonl(self, path: StrPath) -> list[Any]:
        return parse_jsonl(*files.read(self._life.place, as_word(path, "path")))

    def read_yaml(self, path: StrPath) -> Any:
        """Dates stay strings. Only a file that isn't JSON-style needs PyYAML."""
        return parse_yaml(*files.read(self._life.place, as_word(path, "path")))

    def git(self, *args: StrPath) -> str:
        """Run the real git on this repo, and return its stdout. Stubs and ``env`` don't apply."""
        words, workshop = as_words(args, "git()"), self._life.workshop()
        check_stays_inside(self._life.place, words)
        try:
            launch = workshop.context.prepare(
                ["git", *words], env={}, cwd=workshop.context.repo, clock=self._clock
            )
        except FileNotFoundError:
            raise FileNotFoundError(MISSING_GIT) from None
        result = workshop.runner.run(
            launch, None, self._timeout and max(self._timeout, 60), MAX_OUTPUT, log=False
        )
        result.check_returncode()
        return result.stdout

    def commit(self, message: str = "Test commit") -> str:
        """Stage everything, commit it, and return the hash."""
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--allow-empty-message", f"--message={message}")
        return self.git("rev-parse", "HEAD").strip()

    def run(
        self,
        args: Iterable[StrPath] = (),
        *,
        entry: Iterable[StrPath] = (),
        input: str | bytes | None = None,
        env: Overrides | None = None,
        cwd: StrPath | None = None,
        timeout: float | EllipsisType | None = ...,
        check: bool = False,
        max_output: int = MAX_OUTPUT,
    ) -> CommandResult:
        """Run the entry followed by the arguments, and wait for it to exit."""
        stdin = None if input is None else as_bytes(input, "input")
        launch = self._prepare(args, entry, env, cwd)
        result = self._life.workshop().runner.run(
            launch, stdin, checked_timeout(timeout, self._timeout), max_output
        )
        if check:
            result.check_returncode()
        return result

    def spawn(
        self,
        args: Iterable[StrPath] = (),
        *,
        entry: Iterable[StrPath] = (),
        tty: bool = False,
        env: Overrides | None = None,
        cwd: StrPath | None = None,
        timeout: float | EllipsisType | None = ...,
        max_output: int = MAX_OUTPUT,
    ) -> Process:
        """Start a program to talk to. ``timeout`` is the default for each wait."""
        launch, limit = self._prepare(args, entry, env, cwd, tty=tty), checked_timeout(timeout, self._timeout)
        runner = self._life.workshop().runner
        return Process(runner, runner.spawn(launch, max_output, tty=tty), limit)

    def stub(self, name: str) -> Stub:
        """Put a scripted executable of this name first on the ``PATH`` of later commands."""
        return self._life.stub(name, self._timeout)

    def set_clock(self, when: str | datetime, *, tick: bool = False) -> None:
        """Set the wall clock that git, Node and Python see in later commands."""
        self._clocks.append(Clock.at(when, tick))

    @property
    def _life(self) -> Lifetime:
        if self._started is None:
            raise RuntimeError("this Sandbox has no repo yet: use it as `with Sandbox(...) as sandbox:`")
        return self._started

    @property
    def _is_live(self) -> bool:
        return self._life.place.repo in _live

    @property
    def _clock(self) -> Clock | None:
        return self._clocks[-1] if self._clocks else None

    def _prepare(
        self,
        args: Iterable[StrPath],
        entry: Iterable[StrPath],
        env: Overrides | None,
        cwd: StrPath | None,
        *,
        tty: bool = False,
    ) -> Launch:
        workshop, place = self._life.workshop(), self._life.place
        return workshop.context.prepare(
            args,
            entry=entry,
            env={**checked_overrides(self.env), **checked_overrides({} if env is None else env)},
            cwd=place.repo if cwd is None else files.working_folder(place, as_word(cwd, "cwd")),
            clock=self._clock,
            stubs=workshop.stubs.folder if workshop.stubs else None,
            tty=tty,
        )

    def _answer_prompts(
        self,
        prompt: str | re.Pattern[str],
        lines: list[str],
        needed: int,
        *,
        entry: Iterable[StrPath],
        env: Overrides | None = None,
        cwd: StrPath | None = None,
        timeout: float | EllipsisType | None = ...,
        check: bool = False,
        max_output: int = MAX_OUTPUT,
    ) -> CommandResult:
        launch, runner = self._prepare((), entry, env, cwd), self._life.workshop().runner
        result = answer_prompts(
            runner, launch, prompt, lines, needed, checked_timeout(timeout, self._timeout), max_output
        )
        if check:
            result.check_returncode()
        return result

    def _keep(self, outcome: str, failure: str) -> str:
        overrides = {name: None if value is None else str(value) for name, value in self.env.items()}
        return "" if self._life.is_inherited else self._life.keep(outcome, failure, overrides)

    def _close(self, outcome: str, failure: str) -> str:
        """End it, keeping it if there is a ``failure``. Return what to tell the user; never raise."""
        life = self._life
        del _live[life.place.repo]
        if life.is_inherited:
            return ""
        try:
            life.wind_down()
            return self._keep(outcome, failure) if failure or self._keep_passing else life.remove()
        except Exception as error:
            return f"Sandbox preserved at {life.place.repo}/\nThe kit could not finish with it: {error!r}"
        finally:
            life.release()


def live_sandbox(repo: StrPath) -> Sandbox:
    wanted = os.path.realpath(repo)
    for path, sandbox in list(_live.items()):
        if os.path.realpath(path) == wanted:
            return sandbox
    raise ValueError(
        f"{os.fspath(repo)!r} is not the path of a live sandbox: "
        "pass the path that with_temp_repo() gave, inside its block"
    )
