"""The sandbox as a test sees it. The work is done by its ``Session``."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from types import EllipsisType, TracebackType
from typing import TYPE_CHECKING, Any

from .. import settings
from ..checks.changes import Changes, Watch
from ..checks.exit import Expected, ExpectedCode, check_exit
from ..checks.shapes import check_shape
from ..files.layout import EMPTY_LAYOUT, Layout, checked_layout
from ..isolation.policy import DEFAULT_ISOLATION, Isolation
from ..launch.aliases import Aliases, checked_aliases
from ..launch.clock import Clock
from ..launch.environment import Overrides, checked_overrides
from ..process.conversation import Process
from ..process.result import CommandResult
from ..process.runner import checked_timeout
from ..process.streams import MAX_OUTPUT, Wiring
from ..snapshots.patterns import DEFAULT_REDACTIONS
from ..snapshots.redact import Target, own_rule
from ..system.runners import NOT_FAILURES, announce, outcome_of, traceback_of
from ..text.arguments import StrPath, as_bytes, as_word, as_words
from ..text.display import say
from ..text.parsing import parse_json, parse_jsonl, parse_yaml
from . import git, paths
from .origin import Origin
from .session import Options, Session
from .snapshotting import Redactions

if TYPE_CHECKING:
    from ..stubs.stub import Stub

__unittest = __tracebackhide__ = True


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
        entry: Iterable[StrPath] = (),
        redactions: Redactions = DEFAULT_REDACTIONS,
        aliases: Aliases | None = None,
        base: StrPath | None = None,
    ) -> None:
        self._options = Options(
            title=title,
            suite=suite,
            layout=checked_layout(layout),
            init_git=init_git,
            keep_on_fail_env=keep_on_fail_env,
            project_root=project_root,
            env={**checked_overrides({} if env is None else env)},
            timeout=checked_timeout(timeout),
            isolation=isolation,
            entry=as_words(entry, "entry"),
            redactions=redactions,
            aliases=checked_aliases({} if aliases is None else aliases),
            base=None if base is None else as_word(base, "base"),
        )
        self._session = Session(self._options, Origin.of_caller(), self)

    def __enter__(self) -> Sandbox:
        self._session.open()
        return self

    def __exit__(
        self, error_type: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        problems, outcome = self._session.take_problems(), outcome_of(error)
        if error is not None and outcome not in NOT_FAILURES:
            if report := self._session.close(outcome, traceback_of(error) + problems):
                say(f"{problems}\n\n{report}".lstrip())
        elif problems:
            say(self._session.close("failed", f"AssertionError: {problems}\n"))
            raise AssertionError(problems)
        elif report := self._session.close(outcome, ""):
            announce(report)

    @property
    def path(self) -> Path:
        return Path(self._session.place.repo)

    @property
    def home(self) -> Path:
        return self._session.private_folder(self._session.place.home)

    @property
    def tmp(self) -> Path:
        return self._session.private_folder(self._session.place.tmp)

    @property
    def project_root(self) -> Path:
        return Path(self._session.project)

    @property
    def env(self) -> dict[str, StrPath | None]:
        return self._options.env

    @env.setter
    def env(self, variables: dict[str, StrPath | None]) -> None:
        self._options.env = variables

    def keep(self, reason: str) -> None:
        """Keep this sandbox whatever happens next, and record why."""
        self._session.open_place()
        self._session.keep_reason = str(reason) or "no reason was given"

    def write(self, path: StrPath, content: object) -> Path:
        """Create or replace a file, with any kind of content that a layout takes."""
        return paths.write(self._session.open_place(), as_word(path, "path"), content, self._session.written)

    def read_json(self, path: StrPath) -> Any:
        return parse_json(*paths.read(self._session.place, as_word(path, "path")))

    def read_jsonl(self, path: StrPath) -> list[Any]:
        return parse_jsonl(*paths.read(self._session.place, as_word(path, "path")))

    def read_yaml(self, path: StrPath) -> Any:
        """Dates stay strings. Only a file that isn't JSON-style needs PyYAML."""
        return parse_yaml(*paths.read(self._session.place, as_word(path, "path")))

    def git(self, *args: StrPath) -> str:
        """Run the real git on this repo, and return its stdout. Stubs and ``env`` don't apply."""
        return git.run_git(self._session, as_words(args, "git()"))

    def commit(self, message: str = "Test commit") -> str:
        """Stage everything, commit it, and return the hash."""
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--allow-empty-message", f"--message={message}")
        return self.git("rev-parse", "HEAD").strip()

    def add_repo(self, path: StrPath, layout: Layout = EMPTY_LAYOUT, *, bare: bool = False) -> Path:
        """Make another git repository in the sandbox, with the layout as one commit on ``main``."""
        return git.add_repo(self._session, as_word(path, "path"), checked_layout(layout), bare=bare)

    def build_once(self, function: Callable[[Sandbox], object]) -> Path:
        """Have the function fill a new sandbox, once in this process, and return that sandbox's path."""
        return Path(self._session.builds.build_once(function))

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
        merge_stderr: bool = False,
        tty: bool = False,
        size: tuple[int, int] = (80, 24),
    ) -> CommandResult:
        """Run the entry followed by the arguments, and wait for it to exit."""
        stdin = None if input is None else as_bytes(input, "input")
        wiring = Wiring(stdin, tty=tty, size=size, merge_stderr=merge_stderr, max_output=max_output)
        launch, runner = self._session.prepare(args, entry, env, cwd, wiring)
        result = runner.run(launch, wiring, checked_timeout(timeout, self._options.timeout))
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
        merge_stderr: bool = False,
        input: str | bytes | None = None,
        size: tuple[int, int] = (80, 24),
    ) -> Process:
        """Start a program to talk to. ``timeout`` is the default for each wait."""
        stdin = None if input is None else as_bytes(input, "input")
        wiring = Wiring(
            stdin, interactive=True, tty=tty, size=size, merge_stderr=merge_stderr, max_output=max_output
        )
        launch, runner = self._session.prepare(args, entry, env, cwd, wiring)
        limit = checked_timeout(timeout, self._options.timeout)
        return Process(runner, runner.spawn(launch, wiring), limit)

    def stub(self, name: str) -> Stub:
        """Put a scripted executable of this name first on the ``PATH`` of later commands."""
        return self._session.stub(name)

    def set_clock(self, when: str | datetime, *, tick: bool = False) -> None:
        """Set the wall clock that git, Node and Python see in later commands."""
        self._session.clocks.append(Clock.at(when, tick))

    def assert_exit(
        self,
        result: CommandResult,
        code: ExpectedCode = 0,
        *,
        stdout: Expected = None,
        stderr: Expected = None,
    ) -> None:
        """Check the exit code, and each given stream against text, a pattern, a predicate or its lines."""
        check_exit(result, code, stdout, stderr, self._session.failure_type)

    def assert_changes(
        self,
        *,
        created: Iterable[StrPath] = (),
        modified: Iterable[StrPath] = (),
        deleted: Iterable[StrPath] = (),
        ignore: Iterable[StrPath] = (),
        home: bool = False,
    ) -> contextlib.AbstractContextManager[Changes]:
        """Check that the block changes exactly the files that these globs name."""
        patterns = {"created": created, "modified": modified, "deleted": deleted, "ignore": ignore}
        return Watch(self._session.place, patterns, home, self._session.failure_type)

    def assert_shape(self, value: object, shape: object) -> None:
        """Check the keys that a mapping names, each item of a list, and the leaves."""
        check_shape(value, shape, self._session.failure_type)

    def assert_snapshot(
        self,
        value: object,
        name: str | None = None,
        *,
        fields: Mapping[str, str] | None = None,
        keep: Iterable[Target] = (),
    ) -> None:
        """Compare text, plain data, a ``CommandResult`` or a path with the snapshot beside the test."""
        self._session.snapshots.check(value, name, fields, keep)

    def assert_transcript(self, path: StrPath) -> None:
        """Run the commands of a cram, Markdown or reStructuredText file, and compare what they print."""
        from .transcripts import check_transcript

        check_transcript(self._session, as_word(path, "path"))

    def redact(self, value_or_pattern: Target, placeholder: str) -> None:
        """Replace a value, or a compiled pattern's matches, in this sandbox's later snapshots."""
        self._session.snapshots.own_rules.append(own_rule(value_or_pattern, placeholder))


def session_of(sandbox: Sandbox) -> Session:
    """For the rooms above, which open and close a sandbox on behalf of a test."""
    return sandbox._session
