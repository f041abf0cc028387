"""The assertions of a sandboxed test."""

from __future__ import annotations

import contextlib
import os
import re
import unittest
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import settings
from ..checks.changes import Changes, Watch
from ..checks.shapes import mismatches
from ..process.result import CommandResult
from ..sandbox.paths import locate
from ..sandbox.sandbox import Sandbox
from ..snapshots import store
from ..snapshots.fileformat import Snapshot
from ..snapshots.names import Names, distinct
from ..snapshots.patterns import DEFAULT_REDACTIONS
from ..snapshots.redact import Redactor, Rule, Target, own_rule
from ..snapshots.render import render
from ..text.arguments import StrPath
from ..text.diff import diff
from ..text.display import brief, first_few, indented
from .naming import class_name, subtest_label

__unittest = True
__tracebackhide__ = True  # The same, for pytest.

if TYPE_CHECKING:
    _Base = unittest.TestCase
else:
    _Base = object


class Assertions(_Base):
    redactions: Sequence[tuple[str | re.Pattern[str], str]] = DEFAULT_REDACTIONS

    if TYPE_CHECKING:

        @property
        def sandbox(self) -> Sandbox: ...

    _own_redactions: tuple[Rule, ...] = ()
    _snapshot_names: Names | None = None
    _subtests: tuple[tuple[tuple[object, ...], dict[str, object]], ...] = ()

    def assertExit(
        self,
        result: CommandResult,
        code: int = 0,
        *,
        stdout: str | re.Pattern[str] | None = None,
        stderr: str | re.Pattern[str] | None = None,
    ) -> None:
        """Check the exit code, and each given stream: text must be equal, and a pattern is searched for."""
        if not isinstance(result, CommandResult):
            raise TypeError(
                f"assertExit takes a CommandResult, not {brief(result)}; for a Process, call wait()"
            )
        problems = (
            [] if result.returncode == code else [f"expected exit code {code!r}, got {result.returncode}"]
        )
        for name, wanted in (("stdout", stdout), ("stderr", stderr)):
            if isinstance(wanted, re.Pattern):
                if not wanted.search(getattr(result, name)):
                    problems.append(f"{name} has no match for {wanted.pattern!r}")
            elif isinstance(wanted, str):
                if wanted != (actual := getattr(result, name)):
                    problems.append(f"{name} differs\n{diff(wanted, actual, 'expected', 'actual')}")
            elif wanted is not None:
                raise TypeError(f"{name}= takes text or a compiled pattern, not {brief(wanted)}")
        if problems:
            raise self.failureException("\n".join(problems) + f"\n\n{result}")

    def assertChanges(
        self,
        *,
        created: Iterable[StrPath] = (),
        modified: Iterable[StrPath] = (),
        deleted: Iterable[StrPath] = (),
        ignore: Iterable[StrPath] = (),
        home: bool = False,
    ) -> contextlib.AbstractContextManager[Changes]:
        """Check that the block changes exactly the files that these globs name."""
        place = self.sandbox._life.place
        patterns = {"created": created, "modified": modified, "deleted": deleted, "ignore": ignore}
        return _ChangesContext(Watch(place.repo, place.home, patterns, home), self.failureException)

    def assertShape(self, value: object, shape: object) -> None:
        """Check the keys that a mapping names, each item of a list, and the leaves."""
        if problems := first_few(list(mismatches(value, shape))):
            raise self.failureException(f"the data doesn't have the expected shape\n{indented(problems)}")

    def assertSnapshot(
        self,
        value: object,
        name: str | None = None,
        *,
        fields: Mapping[str, str] | None = None,
        keep: Iterable[Target] = (),
    ) -> None:
        """Compare text, plain data, a ``CommandResult`` or a path with the snapshot beside the test."""
        mode, sandbox = settings.snapshot_mode(), self.sandbox
        if sandbox._origin.file is None:
            raise RuntimeError("snapshots are stored beside the test's file, and this class isn't in a file")
        owner, classes = class_name(type(self))
        if self._snapshot_names is None:
            parts = distinct(owner, classes), distinct(self._testMethodName, dir(type(self)))
            self._snapshot_names = Names(sandbox._origin.file, *parts)
        if isinstance(value, os.PathLike):
            value = Path(locate(sandbox._life.place, os.fspath(value)))
        kind, text = render(value, self._redactor(keep), fields)
        labels = [
            self._redactor(()).redact(label) for each in self._subtests if (label := subtest_label(*each))
        ]
        path = self._snapshot_names.next([*labels, *([str(name)] if name not in (None, "") else [])])
        snapshot = Snapshot(kind, text, f"{owner}.{self._testMethodName}")
        if failure := store.check(path, snapshot, mode, sandbox._origin.rerun_command()):
            raise self.failureException(failure)

    def redact(self, value_or_pattern: Target, placeholder: str) -> None:
        """Replace a value, or a compiled pattern's matches, in this test's later snapshots."""
        self._own_redactions += (own_rule(value_or_pattern, placeholder),)

    @contextlib.contextmanager
    def subTest(self, *message: Any, **params: Any) -> Iterator[None]:
        """As unittest's. The parameters also become part of the names of the snapshots inside."""
        outer = self._subtests
        self._subtests += ((message, params),)
        try:
            with super().subTest(*message, **params):
                yield
        finally:
            self._subtests = outer

    def _redactor(self, keep: Iterable[Target]) -> Redactor:
        sandbox = self.sandbox
        return Redactor(
            own=self._own_redactions,
            paths=sandbox._life.placeholders(),
            patterns=self.redactions,
            keep=keep,
            instants={clock.instant for clock in sandbox._clocks if clock.ticking_since is None},
        )


class _ChangesContext(contextlib.AbstractContextManager[Changes]):
    """A class, because a generator would put contextlib's frames in the failure's traceback."""

    def __init__(self, watch: Watch, failure: type[BaseException]) -> None:
        self._watch, self._failure = watch, failure

    def __enter__(self) -> Changes:
        return self._watch.start()

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None and (problem := self._watch.finish()):
            raise self._failure(problem)
