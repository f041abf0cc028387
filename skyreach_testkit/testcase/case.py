"""The test case: a sandbox for each test, kept when the test fails."""

from __future__ import annotations

import contextlib
import functools
import inspect
import signal
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..context.identity import TestIdentity
from ..context.settings import LiveSettings
from ..sandbox import Sandbox, open_sandbox
from . import attributes
from .assertions import Assertions
from .lifetime import Lifetime, per_test
from .observer import ResultProxy, describe
from .running import Running

__unittest = __tracebackhide__ = True


class SandboxMixin(Running, Assertions):
    """Gives each test of a ``TestCase`` a sandbox. It must come before the ``TestCase`` among the bases.

    These attributes are read when ``setUp`` makes the sandbox. To set one later is a ``SandboxWarning``.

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
            self.__open_sandbox()
        return super().setUp()  # Twisted waits for what setUp and tearDown return.

    def __open_sandbox(self) -> None:
        life = self.__life
        values = attributes.setup_values(self)
        sandbox = attributes.new_sandbox(values)
        session = open_sandbox(
            sandbox,
            identity=TestIdentity.of_case(self, life.outcome.node if life.outcome else ""),
            labels=self._subtest_labels,
            settings=LiveSettings(lambda: attributes.current_settings(self)),
            exports_root=True,
        )
        life.begin(sandbox, session, values)
        session.findings.warn_at_end(self.__late_in_the_class)
        if life.outcome is None:
            self.addCleanup(life.finish_unobserved)
            self.addCleanup(life.conclude)
            self.addCleanup(life.check, self)

    if not TYPE_CHECKING:  # It would make a type checker accept any misspelt attribute.

        def __setattr__(self, name: str, value: object) -> None:
            super().__setattr__(name, value)
            life = vars(self).get("_SandboxMixin__life")
            if name == "transcript_files":
                attributes.warn(self, "transcript_files adds tests only if it is set in the class's body")
            elif life and life.session and name in life.setup_values:
                warning = attributes.too_late(name, value, life.setup_values[name])
                if warning:
                    attributes.warn(self, warning)

    def __late_in_the_class(self) -> str:
        """A change to the class doesn't pass through ``__setattr__``."""
        warnings = [
            attributes.too_late(name, getattr(self, name), used)
            for name, used in self.__life.setup_values.items()
            if name not in vars(self) and not hasattr(inspect.getattr_static(self, name), "__get__")
        ]
        return "\n".join(filter(None, warnings))

    def tearDown(self) -> None:
        """Decide. "Keep" is final and goes on record now; "delete" stands unless something later fails."""
        life = self.__life
        outcome = life.outcome.so_far(self) if life.outcome else None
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

    def _callTestMethod(self, method: Callable[[], object]) -> None:
        call = super()._callTestMethod  # type: ignore[misc]
        is_plain_case = call.__func__ is vars(unittest.TestCase)["_callTestMethod"]
        if is_plain_case and inspect.iscoroutinefunction(method):
            raise TypeError(
                "this test is async, so it would pass without running: "
                "subclass (SandboxMixin, IsolatedAsyncioTestCase), or make it a plain method"
            )
        if is_plain_case and (inspect.isgeneratorfunction(method) or inspect.isasyncgenfunction(method)):
            raise TypeError("this test has a yield, so it would pass without running: remove that")
        call(method)


class SandboxTestCase(SandboxMixin, unittest.TestCase):
    """A ``TestCase`` in which each test has a repo of its own, at ``self.repo``.

    The repo goes when the test passes, and stays when it fails. ``SandboxMixin`` lists the settings.
    """
