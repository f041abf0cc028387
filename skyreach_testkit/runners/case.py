"""The test case: a sandbox for each test, kept when the test fails. ``lifetime.py`` does the work."""

from __future__ import annotations

import contextlib
import functools
import re
import unittest
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from .. import skyreach
from ..environment.aliases import Aliases
from ..environment.layers import Overrides
from ..files.layout import Layout
from ..isolation.policy import DEFAULT_ISOLATION, Isolation
from ..process.result import CommandResult
from ..sandbox import Sandbox, session_of
from ..settings.keywords import Redactions, RunKeywords, ScribeKeywords, SpawnKeywords
from ..settings.variables import KEEP_VARIABLE
from ..snapshots.patterns import DEFAULT_REDACTIONS
from ..system.warning import tied_to_this_line
from ..text.arguments import StrPath, with_details_of
from .attributes import read_transcript_files, warn, warn_if_too_late
from .lifetime import Lifetime, check_bases, keep_ctrl_c_prompt, per_test, refuse_unrunnable

if TYPE_CHECKING:
    from typing_extensions import Unpack  # Type checkers have it built in, and typing lacks it on 3.10.

    from ..checks.changes import Changes
    from ..process.conversation import Process
    from ..snapshots.redact import Target
    from ..snapshots.render import Fields
    from ..stubs.stub import Stub

    _Base = unittest.TestCase
else:
    _Base = object


class SandboxMixin(_Base):
    """Gives each test of a ``TestCase`` a sandbox. It must come before the ``TestCase`` among the bases.

    These attributes are read when ``setUp`` makes the sandbox. To set one later is a ``SandboxWarning``.

    :ivar layout: The files that the repo starts with. The default has Skyreach's; ``Layout()`` has none.
    :ivar init_git: Make the repo a git repository, with those files committed.
    :ivar project_root: The project's folder, relative to the class's file. The default is the nearest
        project above that file.
    :ivar repo_base: The folder in which sandboxes are made, unless ``TEST_REPO_BASE`` is set.
    :ivar isolation: What commands may touch, or ``None`` to let them run free.

    These are read each time that they matter, so a test may change them:

    :ivar command_entry: The words that start the program, for ``run_command`` and ``spawn``.
    :ivar scribe_entry: The same for ``run_scribe``.
    :ivar weave_entry: The same for ``run_weave``.
    :ivar command_env: Variables for every command. What the test puts into ``sandbox.env`` wins.
    :ivar command_aliases: Names on the commands' ``PATH``, each standing for an entry. ``None`` takes that
        program away.
    :ivar command_timeout: Seconds for each command, or ``None`` for no limit.
    :ivar redactions: Pairs of a pattern and a placeholder, for snapshots.
    :ivar transcript_shell: The shell that runs a transcript's commands.
    :ivar transcript_indent: The spaces before each command and its output in a ``.t`` file.
    :ivar transcript_languages: The languages of the blocks that run in a document. ``""`` means unlabelled
        blocks, and ``"indented"`` those without a fence or directive.
    :ivar strict_sandbox: Make each ``SandboxWarning`` a failure of the test.
    :ivar keep_on_fail_env: The name of the variable that keeps the sandboxes of passing tests too.

    This one is read when the class is defined:

    :ivar transcript_files: Paths and globs, from the class's folder. Each file becomes a test.
    """

    layout: Layout = skyreach.SKYREACH_LAYOUT
    init_git: bool = False
    project_root: StrPath | None = None
    repo_base: StrPath | None = None
    isolation: Isolation | None = DEFAULT_ISOLATION

    command_entry: Sequence[StrPath] = ()
    scribe_entry: Sequence[StrPath] = skyreach.SCRIBE_ENTRY
    weave_entry: Sequence[StrPath] = skyreach.WEAVE_ENTRY
    command_env: Overrides = MappingProxyType({})
    command_aliases: Aliases = MappingProxyType({})
    command_timeout: float | None = 60
    redactions: Redactions = DEFAULT_REDACTIONS
    transcript_shell: StrPath = "/bin/sh"
    transcript_indent: int = 2
    transcript_languages: Sequence[str] = ("console",)
    strict_sandbox: bool = False
    keep_on_fail_env: str = KEEP_VARIABLE
    transcript_files: Sequence[StrPath] = ()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        check_bases(cls, SandboxMixin)
        read_transcript_files(cls, SandboxMixin)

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
        self.__life.open(self)
        return super().setUp()  # Twisted waits for what setUp and tearDown return.

    def tearDown(self) -> None:
        """Decide. "Keep" is final and goes on record now; "delete" stands unless something later fails."""
        self.__life.record_failure()
        return super().tearDown()

    def run(self, result: unittest.TestResult | None = None) -> unittest.TestResult | None:
        return self.__life.run(self, super().run, result)

    def debug(self) -> None:
        self.__life.debug(self, super().debug)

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
        return skyreach.type_commands(
            session_of(self.sandbox), commands, ensure_finalize, ensure_exit, prompt, options
        )

    @with_details_of(Sandbox.run)
    def run_weave(self, args: Iterable[StrPath], **options: Unpack[RunKeywords]) -> CommandResult:
        """Run ``weave_entry`` with these arguments. The options are those of ``Sandbox.run``."""
        options.setdefault("entry", self.weave_entry)
        return skyreach.weave(session_of(self.sandbox), args, options)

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
        """Have the function fill a new sandbox, once for the run, and return that sandbox's path."""
        return self.sandbox.build_once(function)

    @with_details_of(Sandbox.stub)
    def stub(self, name: str) -> Stub:
        """Put a scripted executable of this name first on the commands' ``PATH``."""
        return self.sandbox.stub(name)

    @with_details_of(Sandbox.set_clock)
    def set_clock(self, when: str | datetime, *, tick: bool = False) -> None:
        """Set the wall clock that git, Node and Python see in later commands."""
        self.sandbox.set_clock(when, tick=tick)

    @with_details_of(Sandbox.assert_exit)
    def assertExit(
        self,
        result: CommandResult,
        code: object = 0,
        *,
        stdout: object = None,
        stderr: object = None,
    ) -> None:
        """Check the exit code, and each given stream against text, a pattern, a predicate or its lines."""
        from ..checks.exit import check_exit

        check_exit(result, code, stdout, stderr, self.failureException, functools.partial(warn, self))

    @with_details_of(Sandbox.assert_changes)
    def assertChanges(
        self,
        *,
        created: Iterable[StrPath] = (),
        modified: Iterable[StrPath] = (),
        deleted: Iterable[StrPath] = (),
        ignore: Iterable[StrPath] = (),
        home: bool = False,
    ) -> contextlib.AbstractContextManager[Changes]:
        """Check that a ``with`` block changes exactly the files that these globs name."""
        return self.sandbox.assert_changes(
            created=created, modified=modified, deleted=deleted, ignore=ignore, home=home
        )

    @with_details_of(Sandbox.assert_unchanged)
    def assertUnchanged(
        self, *, ignore: Iterable[StrPath] = (), times: bool = False
    ) -> contextlib.AbstractContextManager[None]:
        """Check that a ``with`` block changes nothing in the repo or the private home."""
        return self.sandbox.assert_unchanged(ignore=ignore, times=times)

    @with_details_of(Sandbox.assert_shape)
    def assertShape(self, value: object, shape: object) -> None:
        """Check the keys that a mapping names, each item of a list, and the leaves."""
        from ..checks.shapes import check_shape

        check_shape(value, shape, self.failureException, functools.partial(warn, self))

    @with_details_of(Sandbox.assert_snapshot)
    def assertSnapshot(
        self,
        value: object,
        name: str | None = None,
        *,
        fields: Fields | None = None,
        keep: Iterable[Target] = (),
    ) -> None:
        """Compare text, plain data, a ``CommandResult`` or a path with the snapshot beside the test."""
        self.sandbox.assert_snapshot(value, name, fields=fields, keep=keep)

    @with_details_of(Sandbox.assert_transcript)
    def assertTranscript(
        self,
        path: StrPath,
        *,
        shell: StrPath | None = None,
        indent: int | None = None,
        languages: Iterable[str] | None = None,
    ) -> None:
        """Run the commands of a cram, Markdown or reStructuredText file, and compare what they print.

        The keywords default to ``transcript_shell``, ``transcript_indent`` and ``transcript_languages``.
        """
        self.sandbox.assert_transcript(
            path,
            shell=self.transcript_shell if shell is None else shell,
            indent=self.transcript_indent if indent is None else indent,
            languages=self.transcript_languages if languages is None else languages,
        )

    @with_details_of(Sandbox.redact)
    def redact(self, value_or_pattern: Target, placeholder: str) -> None:
        """Replace a value, or a compiled pattern's matches, in this test's later snapshots."""
        self.__life.redact(self, value_or_pattern, placeholder)

    @contextlib.contextmanager
    def subTest(self, *message: Any, **params: Any) -> Iterator[None]:
        """As unittest's. The parameters also become part of the names of the snapshots inside."""
        with self.__life.in_subtest(message, params), super().subTest(*message, **params):
            yield

    if not TYPE_CHECKING:  # It would make a type checker accept any misspelt attribute.

        def __setattr__(self, name: str, value: object) -> None:
            super().__setattr__(name, value)
            life = vars(self).get("_SandboxMixin__life")
            warn_if_too_late(self, name, value, life.setup_values if life else {})

        def addCleanup(self, function, /, *args, **kwargs):
            return super().addCleanup(tied_to_this_line(function), *args, **kwargs)

    def _callSetUp(self) -> None:
        keep_ctrl_c_prompt(self)
        super()._callSetUp()  # type: ignore[misc]
        # Without a sandbox, app code that the test calls would work on the real repo. This raises.
        _ = self.sandbox

    def _callTestMethod(self, method: Callable[[], object]) -> None:
        call = super()._callTestMethod  # type: ignore[misc]
        refuse_unrunnable(method, call)
        call(method)


class SandboxTestCase(SandboxMixin, unittest.TestCase):
    """A ``TestCase`` in which each test has a repo of its own, at ``self.repo``.

    The repo goes when the test passes, and stays when it fails. ``SandboxMixin`` lists the settings.
    """
