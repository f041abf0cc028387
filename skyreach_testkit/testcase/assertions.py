"""The checks under unittest's names."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..checks.changes import Changes
from ..checks.exit import Expected, ExpectedCode, check_exit
from ..checks.shapes import check_shape
from ..process.result import CommandResult
from ..sandbox import Sandbox
from ..snapshots.names import Label
from ..snapshots.redact import Target
from ..text.arguments import StrPath
from ..text.docstrings import with_details_of
from . import attributes
from .subtests import Subtest, subtest_label

__unittest = __tracebackhide__ = True


class Assertions(attributes.Attributes):
    """The part of the mixin that checks. Each method is the ``Sandbox``'s of the like name."""

    transcript_files: Sequence[StrPath] = ()

    __subtests: tuple[Subtest, ...] = ()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        owner = next(kind for kind in cls.__mro__ if "transcript_files" in vars(kind))
        # A base that came through here has its tests already, and they are inherited like any other.
        if owner is cls or not issubclass(owner, Assertions):
            from .transcript_tests import add_transcript_tests

            add_transcript_tests(cls, owner)

    @with_details_of(Sandbox.assert_exit)
    def assertExit(
        self,
        result: CommandResult,
        code: ExpectedCode = 0,
        *,
        stdout: Expected = None,
        stderr: Expected = None,
    ) -> None:
        """Check the exit code, and each given stream against text, a pattern, a predicate or its lines."""
        check_exit(
            result, code, stdout, stderr, self.failureException, functools.partial(attributes.warn, self)
        )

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
    def assertUnchanged(self, *, ignore: Iterable[StrPath] = ()) -> contextlib.AbstractContextManager[None]:
        """Check that a ``with`` block changes nothing in the repo or the private home."""
        return self.sandbox.assert_unchanged(ignore=ignore)

    @with_details_of(Sandbox.assert_shape)
    def assertShape(self, value: object, shape: object) -> None:
        """Check the keys that a mapping names, each item of a list, and the leaves."""
        check_shape(value, shape, self.failureException, functools.partial(attributes.warn, self))

    @with_details_of(Sandbox.assert_snapshot)
    def assertSnapshot(
        self,
        value: object,
        name: str | None = None,
        *,
        fields: Mapping[str, str] | None = None,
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
        try:
            sandbox = self.sandbox
        except RuntimeError:
            sandbox = None
        if sandbox is None:
            # To honour it would change snapshots that are stored.
            attributes.warn(
                self, "redact came before the sandbox, and is dropped: call it after super().setUp()"
            )
        else:
            sandbox.redact(value_or_pattern, placeholder)

    @contextlib.contextmanager
    def subTest(self, *message: Any, **params: Any) -> Iterator[None]:
        """As unittest's. The parameters also become part of the names of the snapshots inside."""
        outer = self.__subtests
        self.__subtests += (Subtest(message, params),)
        try:
            with super().subTest(*message, **params):
                yield
        finally:
            self.__subtests = outer

    def _subtest_labels(self) -> list[Label]:
        return [subtest_label(subtest) for subtest in self.__subtests]
