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
from ..sandbox.keywords import RunKeywords, ScribeKeywords, SpawnKeywords
from ..sandbox.options import LiveSettings, Redactions, Settings
from ..sandbox.origin import Origin
from ..sandbox.sandbox import Sandbox, open_sandbox
from ..settings import KEEP_VARIABLE
from ..snapshots.patterns import DEFAULT_REDACTIONS
from ..text.arguments import StrPath
from ..text.docstrings import with_details_of
from .assertions import Assertions
from .lifetime import Lifetime, per_test
from .outcome import ResultProxy, describe

if TYPE_CHECKING:
    from typing_extensions import Unpack  # Type checkers have it built in, and typing lacks it on 3.10.

    from ..stubs.stub import Stub

__unittest = __tracebackhide__ = True


class SandboxMixin(Assertions):
    """Gives each test of a ``TestCase`` a sandbox. It must come before the ``TestCase`` among the bases.

    These attributes are read when ``setUp`` makes the sandbox:

    :ivar layout: The files that it starts with. The default has Skyreach's; ``Layout()`` has none.
    :ivar init_git: Make it a git repository, with those files committed.
    :ivar project_root: The project, from the test's folder. The default is the nearest one above that.
    :ivar repo_base: The folder in which sandboxes are made, unless ``TEST_REPO_BASE`` is set.
    :ivar isolation: What commands may touch, or ``None`` to let them run free.

    These are read each time that they matter, so a test may change them:

    :ivar command_entry: The words that start the program, for ``run_command`` and ``spawn``.
    :ivar scribe_entry: The same for ``run_scribe``.
    :ivar weave_entry: The same for ``run_weave``.
    :ivar command_env: Variables for every command. What the test puts into ``sandbox.env`` wins.
    :ivar command_aliases: Names on the commands' ``PATH``, each standing for an entry.
    :ivar command_timeout: Seconds for each command, or ``None`` for no limit.
    :ivar redactions: Pairs of a pattern and a placeholder, for snapshots.
    :ivar transcript_shell: The shell that runs a transcript's commands.
    :ivar transcript_indent: The spaces before each command and its output in a ``.t`` file.
    :ivar transcript_languages: The languages of the blocks that run in a document.
    :ivar strict_sandbox: Make each ``SandboxWarning`` a failure of the test.
    :ivar keep_on_fail_env: The variable that keeps the sandboxes of passing tests too.

    This one is read when the class is defined:

    :ivar transcript_files: Paths and globs, from the class's folder. Each file becomes a test.
    """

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
    redactions: Redactions = DEFAULT_REDACTIONS
    strict_sandbox: bool = False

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
        """This test's ``Sandbox``. It is there once ``super().setUp()`` has run."""
        return self.__life.sandbox_of(self)

    @per_test
    def repo(self) -> Path:
        """The folder in which this test's commands start: ``self.sandbox.path``."""
        return self.sandbox.path

    def setUp(self) -> None:
        """Make this test's sandbox. An override must call ``super().setUp()`` before it uses that."""
        life = self.__life
        if life.session is None:
            sandbox = Sandbox(
                layout=self.layout,
                init_git=self.init_git,
                project_root=self.project_root,
                isolation=self.isolation,
                base=self.repo_base,
            )
            session = open_sandbox(
                sandbox,
                origin=Origin.of_case(self, life.outcome.node if life.outcome else ""),
                labels=self._subtest_labels,
                settings=LiveSettings(self.__settings),
                exports_root=True,
            )
            life.begin(sandbox, session)
            if life.outcome is None:
                self.addCleanup(life.finish_unobserved)
                self.addCleanup(life.conclude)
                self.addCleanup(life.check, self)
        return super().setUp()  # Twisted waits for what setUp and tearDown return.

    def __settings(self) -> Settings:
        return Settings(
            entry=(),  # The mixin has three entries, and each of its methods passes its own.
            env=self.command_env,
            aliases=self.command_aliases,
            timeout=self.command_timeout,
            redactions=self.redactions,
            keep_on_fail_env=self.keep_on_fail_env,
            strict=self.strict_sandbox,
            failure_type=self.failureException,
        )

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
            self.__life.conclude()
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

    @with_details_of(skyreach.type_commands)
    def run_scribe(
        self,
        commands: Iterable[str],
        *,
        ensure_finalize: bool = True,
        ensure_exit: bool = True,
        prompt: str | re.Pattern[str] | None = None,
        **options: Unpack[ScribeKeywords],
    ) -> CommandResult:
        """Type commands into ``scribe_entry``, adding ``finalize`` and ``exit`` where they are missing."""
        options.setdefault("entry", self.scribe_entry)
        return skyreach.type_commands(self.sandbox, commands, ensure_finalize, ensure_exit, prompt, options)

    @with_details_of(Sandbox.run)
    def run_weave(self, args: Iterable[StrPath], **options: Unpack[RunKeywords]) -> CommandResult:
        """Run ``weave_entry`` with these arguments. The options are those of ``Sandbox.run``."""
        options.setdefault("entry", self.weave_entry)
        return self.sandbox.run(args, **options)

    @with_details_of(Sandbox.run)
    def run_command(self, args: Iterable[StrPath] = (), **options: Unpack[RunKeywords]) -> CommandResult:
        """Run ``command_entry`` with these arguments. The options are those of ``Sandbox.run``."""
        options.setdefault("entry", self.command_entry)
        return self.sandbox.run(args, **options)

    @with_details_of(Sandbox.spawn)
    def spawn(self, args: Iterable[StrPath] = (), **options: Unpack[SpawnKeywords]) -> Process:
        """Start ``command_entry`` and talk to it. The options are those of ``Sandbox.spawn``."""
        options.setdefault("entry", self.command_entry)
        return self.sandbox.spawn(args, **options)

    @with_details_of(Sandbox.build_once)
    def build_once(self, function: Callable[[Sandbox], object]) -> Path:
        """Have the function fill a new sandbox, once in this process, and return that sandbox's path."""
        return self.sandbox.build_once(function)

    @with_details_of(Sandbox.stub)
    def stub(self, name: str) -> Stub:
        """Put a scripted executable of this name first on the ``PATH`` of later commands."""
        return self.sandbox.stub(name)

    @with_details_of(Sandbox.set_clock)
    def set_clock(self, when: str | datetime, *, tick: bool = False) -> None:
        """Set the wall clock that git, Node and Python see in later commands."""
        self.sandbox.set_clock(when, tick=tick)


class SandboxTestCase(SandboxMixin, unittest.TestCase):
    """A ``TestCase`` in which each test has a repo of its own, at ``self.repo``.

    The repo goes when the test passes, and stays when it fails. ``SandboxMixin`` lists the settings.
    """
