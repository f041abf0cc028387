"""The test case: a sandbox for each test, kept when the test fails."""

from __future__ import annotations

import contextlib
import functools
import re
import signal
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
from ..settings import KEEP_VARIABLE
from ..text.arguments import StrPath
from .assertions import Assertions
from .lifetime import Lifetime, per_test
from .outcome import ResultProxy, describe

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

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        order = cls.__mro__
        if unittest.TestCase in order and order.index(unittest.TestCase) < order.index(SandboxMixin):
            raise TypeError(
                f"{cls.__name__} has its bases in the wrong order, so it would get no sandbox: "
                f"put SandboxMixin first, as in `class {cls.__name__}(SandboxMixin, TestCase)`"
            )

    # Two underscores, since users' subclasses have attributes of their own.
    @functools.cached_property
    def __life(self) -> Lifetime:
        if not isinstance(self, unittest.TestCase):
            raise RuntimeError(
                f"{type(self).__name__} has SandboxMixin but is no TestCase: subclass SandboxTestCase, or "
                "drop the mixin and use the `sandbox` fixture of skyreach_testkit.pytest_plugin"
            )
        return Lifetime()

    @per_test
    def sandbox(self) -> Sandbox:
        return self.__life.sandbox_of(self)

    @per_test
    def repo(self) -> Path:
        return self.sandbox.path

    def setUp(self) -> None:
        life, outcome = self.__life, self.__life.outcome
        if life.session is None:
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
            life.sandbox, life.session = sandbox, session
            if outcome is None:
                self.addCleanup(life.finish_unobserved)
                self.addCleanup(life.check, self)
        return super().setUp()  # Twisted waits for what setUp and tearDown return.

    def tearDown(self) -> None:
        """Decide. "Keep" is final and goes on record now; "delete" stands unless something later fails."""
        life = self.__life
        outcome = life.outcome and life.outcome.so_far(self)
        if outcome is not None and outcome.failure and life.session is not None:
            with contextlib.suppress(Exception):
                life.session.report(outcome.name, outcome.failure)
        return super().tearDown()

    def run(self, result: unittest.TestResult | None = None) -> unittest.TestResult | None:
        if result is None:
            result = self.defaultTestResult()
            result.startTestRun()
            try:
                return self.run(result)
            finally:
                result.stopTestRun()
        life = self.__life
        outcome = life.observe(result)
        try:
            super().run(ResultProxy(result, functools.partial(life.hear, self, outcome)))  # type: ignore[arg-type]
        except BaseException as error:
            outcome.note("interrupted", describe(error))
            life.finish()
            raise
        # Later tearDowns and cleanups may fail, or need the files, so nothing is deleted before this.
        if not outcome.after_postponed_teardown(lambda: life.check(self), life.finish):
            life.finish()
        return result

    def debug(self) -> None:
        outcome = self.__life.observe(None)
        try:
            super().debug()
            self.__life.check(self)
        except BaseException as error:
            outcome.note_error(error)
            raise
        finally:
            self.__life.finish()

    def _callSetUp(self) -> None:
        if hasattr(self, "addAsyncCleanup") and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            # asyncio replaces that handler, and only that, by one under which Ctrl-C waits for an `await`.
            with contextlib.suppress(ValueError):  # This isn't the main thread.
                usual = signal.signal(signal.SIGINT, functools.partial(signal.default_int_handler))
                self.addCleanup(signal.signal, signal.SIGINT, usual)
        super()._callSetUp()  # type: ignore[misc]
        # Without a sandbox, app code that the test calls would work on the real repo. This raises.
        _ = self.sandbox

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

    def build_once(self, function: Callable[[Sandbox], object]) -> Path:
        """Have the function fill a new sandbox, once in this process, and return that sandbox's path."""
        return self.sandbox.build_once(function)

    def stub(self, name: str) -> Stub:
        """Put a scripted executable of this name first on the ``PATH`` of later commands."""
        return self.sandbox.stub(name)

    def set_clock(self, when: str | datetime, *, tick: bool = False) -> None:
        """Set the wall clock that git, Node and Python see in later commands."""
        self.sandbox.set_clock(when, tick=tick)


class SandboxTestCase(SandboxMixin, unittest.TestCase):
    """A ``TestCase`` in which each test has a repo of its own, at ``self.repo``."""
