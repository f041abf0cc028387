"""The test case: a sandbox for each test, kept when the test fails."""

from __future__ import annotations

import contextlib
import re
import unittest
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from .. import skyreach
from ..files.layout import Layout
from ..isolation.policy import DEFAULT_ISOLATION, Isolation
from ..launch.aliases import Aliases
from ..launch.environment import Overrides
from ..process.conversation import Process
from ..process.result import CommandResult
from ..sandbox.origin import Origin
from ..sandbox.sandbox import Sandbox, session_of
from ..sandbox.session import Session
from ..settings import KEEP_VARIABLE, remember_repo_root
from ..system.runners import announce
from ..text.arguments import StrPath
from .assertions import Assertions
from .outcome import Outcome, describe

if TYPE_CHECKING:
    from ..stubs.stub import Stub

__unittest = __tracebackhide__ = True


class SandboxMixin(Assertions):
    """Gives each test of a ``TestCase`` a sandbox. It must come before the ``TestCase`` among the bases."""

    layout: Layout = skyreach.SKYREACH_LAYOUT
    init_git: bool = False
    keep_on_fail_env: str = KEEP_VARIABLE
    project_root: StrPath | None = None
    scribe_entry: Sequence[StrPath] = skyreach.SCRIBE_ENTRY
    weave_entry: Sequence[StrPath] = skyreach.WEAVE_ENTRY
    command_entry: Sequence[StrPath] = ()
    command_env: Overrides = MappingProxyType({})
    command_aliases: Aliases = MappingProxyType({})
    repo_base: StrPath | None = None
    command_timeout: float | None = 60
    isolation: Isolation | None = DEFAULT_ISOLATION

    # Two underscores, since users' subclasses have attributes of their own.
    __sandbox: Sandbox | None = None
    __session: Session | None = None  # Only while it is open.
    __outcome: Outcome | None = None
    __restore_repo_root: Callable[[], None] | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        order = cls.__mro__
        if unittest.TestCase in order and order.index(unittest.TestCase) < order.index(SandboxMixin):
            raise TypeError(
                f"{cls.__name__} has its bases in the wrong order, so it would get no sandbox: "
                f"put SandboxMixin first, as in `class {cls.__name__}(SandboxMixin, TestCase)`"
            )

    @property
    def sandbox(self) -> Sandbox:
        if self.__sandbox is None:
            raise RuntimeError(
                f"this test has no sandbox: {type(self).__name__}.setUp() must call super().setUp(), "
                "before it uses self.repo or runs a command"
            )
        return self.__sandbox

    @property
    def repo(self) -> Path:
        return self.sandbox.path

    def setUp(self) -> None:
        outcome = self.__outcome
        if self.__session is None:
            sandbox = Sandbox(
                layout=self.layout,
                init_git=self.init_git,
                keep_on_fail_env=self.keep_on_fail_env,
                project_root=self.project_root,
                env=self.command_env,
                timeout=self.command_timeout,
                isolation=self.isolation,
                redactions=self.redactions,
                aliases=self.command_aliases,
                base=self.repo_base,
            )
            session = session_of(sandbox)
            session.serve(Origin.of_case(self, outcome.node if outcome else ""), self._subtest_labels)
            self.__sandbox, self.__session = sandbox, session
            if outcome is None:
                self.addCleanup(self.__finish_unobserved)
                self.addCleanup(self.__check_stubs)
        super().setUp()

    def tearDown(self) -> None:
        """Decide. "Keep" is final and goes on record now; "delete" stands unless something later fails."""
        outcome = self.__outcome and self.__outcome.so_far(self)
        if outcome is not None and outcome.failure and self.__session is not None:
            with contextlib.suppress(Exception):
                self.__session.report(outcome.name, outcome.failure)
        super().tearDown()

    def run(self, result: unittest.TestResult | None = None) -> unittest.TestResult | None:
        if result is None:
            result = self.defaultTestResult()
            result.startTestRun()
            try:
                return self.run(result)
            finally:
                result.stopTestRun()
        outcome = self.__observe(result)
        try:
            super().run(outcome.proxy)
        except BaseException as error:
            outcome.note("interrupted", describe(error))
            self.__finish()
            raise
        # Later tearDowns and cleanups may fail, or need the files, so nothing is deleted before this.
        if not outcome.after_postponed_teardown(self.__finish):
            self.__finish()
        return result

    def debug(self) -> None:
        outcome = self.__observe(None)
        try:
            super().debug()
            self.__check_stubs()
        except BaseException as error:
            outcome.note_error(error)
            raise
        finally:
            self.__finish()

    def _callSetUp(self) -> None:
        super()._callSetUp()  # type: ignore[misc]
        # Without a sandbox, app code that the test calls would work on the real repo. This raises.
        _ = self.sandbox

    def doCleanups(self) -> None:
        super().doCleanups()
        # Any cleanup may have met a stub, even one that was added before the sandbox existed.
        self.addCleanup(self.__check_stubs)
        return super().doCleanups()

    def __observe(self, result: unittest.TestResult | None) -> Outcome:
        # Remembered this early because a test may patch os.environ before it calls super().setUp().
        self.__restore_repo_root = remember_repo_root()
        self.__outcome = Outcome(result, self.__report_early)
        return self.__outcome

    def __check_stubs(self) -> None:
        if self.__session is not None and (problems := self.__session.take_problems()):
            raise self.failureException(problems)

    def __report_early(self) -> None:
        outcome = self.__outcome
        if outcome is not None and self.__session is not None:
            with contextlib.suppress(Exception):
                outcome.attach(self.__session.report(outcome.name, outcome.failure))

    def __finish_unobserved(self) -> None:
        self.__outcome = Outcome(None, self.__report_early)
        self.__outcome.note("unknown", "setUp() was called outside run(), so the outcome is not known.\n")
        self.__finish()

    def __finish(self) -> None:
        outcome, session, restore = self.__outcome, self.__session, self.__restore_repo_root
        self.__outcome = self.__session = self.__restore_repo_root = None
        report = session.close(outcome.name, outcome.failure) if outcome and session else ""
        if restore is not None:
            restore()
        if outcome is not None and outcome.failure:
            # An exception from here would abort the whole suite.
            with contextlib.suppress(Exception):
                outcome.attach(report)
        elif report:
            announce(report)

    def run_scribe(
        self,
        commands: Iterable[str],
        *,
        ensure_finalize: bool = True,
        ensure_exit: bool = True,
        prompt: str | re.Pattern[str] | None = None,
        **options: Any,
    ) -> CommandResult:
        """Type commands into ``scribe_entry``, adding ``finalize`` and ``exit`` where they are missing."""
        options.setdefault("entry", self.scribe_entry)
        return skyreach.run_scribe(
            commands,
            repo=self.repo,
            ensure_finalize=ensure_finalize,
            ensure_exit=ensure_exit,
            prompt=prompt,
            **options,
        )

    def run_weave(self, args: Iterable[StrPath], **options: Any) -> CommandResult:
        """Run ``weave_entry`` with these arguments."""
        options.setdefault("entry", self.weave_entry)
        return self.sandbox.run(args, **options)

    def run_command(self, args: Iterable[StrPath] = (), **options: Any) -> CommandResult:
        """Run ``command_entry`` with these arguments. The options are those of ``Sandbox.run``."""
        options.setdefault("entry", self.command_entry)
        return self.sandbox.run(args, **options)

    def spawn(self, args: Iterable[StrPath] = (), **options: Any) -> Process:
        """Start ``command_entry`` and talk to it. The options are those of ``Sandbox.spawn``."""
        options.setdefault("entry", self.command_entry)
        return self.sandbox.spawn(args, **options)

    def stub(self, name: str) -> Stub:
        """Put a scripted executable of this name first on the ``PATH`` of later commands."""
        return self.sandbox.stub(name)

    def set_clock(self, when: str | datetime, *, tick: bool = False) -> None:
        """Set the wall clock that git, Node and Python see in later commands."""
        self.sandbox.set_clock(when, tick=tick)


class SandboxTestCase(SandboxMixin, unittest.TestCase):
    """A ``TestCase`` in which each test has a repo of its own, at ``self.repo``."""
