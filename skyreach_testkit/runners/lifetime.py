"""The sandbox of one ``TestCase``, from the start of its run to the verdict.

``case.py`` has only what users see of the mixin. This has its state, its guards, and its subtests' names.
"""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import functools
import inspect
import os
import re
import signal
import unittest
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from ..sandbox import Sandbox, open_sandbox, session_of
from ..session.opening import export_repo_root
from ..session.session import Session
from ..settings.keywords import LiveSettings
from ..settings.outcome import Event, Outcome, describe
from ..settings.variables import RepoRootChange
from ..snapshots.names import Label
from ..text.display import decode, say
from . import attributes
from .detection import identify_case, is_pytest_item
from .unittest_listener import CaseTest, listen, with_own_attributes

if TYPE_CHECKING:
    from ..snapshots.redact import Target


class _PerTest(property):
    """A property that raises a helpful error when it is used on the class, as in ``setUpClass``.

    Merely reading it there is no error, since runners and tools read every attribute of a class.
    """

    def _refuse(self, *_: object, kind: type[Exception] = RuntimeError) -> NoReturn:
        raise kind(
            "sandbox and repo belong to one test, so the class has neither, in setUpClass or elsewhere: use "
            "self.sandbox and self.repo, and for work that tests share, self.build_once(function) in setUp"
        )

    __fspath__ = __truediv__ = __str__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        self._refuse(kind=AttributeError)


if TYPE_CHECKING:
    per_test = property
else:
    per_test = _PerTest


class Lifetime:
    """All that the mixin holds. It stays behind when Django pickles the case of a failed subtest."""

    def __init__(self) -> None:
        self.setup_values: dict[str, Any] = {}  # The attributes with which the open sandbox was made.
        self._sandbox: Sandbox | None = None
        self._test: CaseTest | None = None  # Only while it runs.
        self._subtests: list[Callable[[], Label]] = []  # Gives the label of each open subtest.

    def __reduce__(self) -> tuple[Any, ...]:
        return Lifetime, ()

    def open(self, case: unittest.TestCase) -> None:
        """Make the test's sandbox, unless it has one open."""
        if self._sandbox is not None and session_of(self._sandbox).is_open:
            return
        test = self._test
        item = test.result if test and is_pytest_item(test.result) else None
        values = {name: getattr(case, name) for name in attributes.READ_IN_SETUP}
        sandbox = Sandbox(**{attributes.READ_IN_SETUP[name]: value for name, value in values.items()})
        session = open_sandbox(
            sandbox,
            identity=identify_case(case, item.nodeid if item else ""),
            labels=lambda: [label() for label in self._subtests],
            settings=LiveSettings(lambda: attributes.current_settings(case)),
        )
        if test is None:
            case.addCleanup(_close_unheard, session)
            case.addCleanup(session.judge, has_passed=True)
        else:
            test.own(session)
            test.mixins_sandbox = session
        self._sandbox = sandbox
        self.setup_values = values
        export_repo_root(session)
        session.findings.add(lambda: attributes.late_changes_to_the_class(case, values))
        if not (item and "sandbox" in item.fixturenames):
            attributes.warn_of_sandbox_mark(case)

    def sandbox_of(self, case: unittest.TestCase) -> Sandbox:
        if self._sandbox is None:
            raise RuntimeError(
                f"this test has no sandbox: {type(case).__name__}.setUp() must call super().setUp(), "
                "before it uses self.repo or runs a command"
            )
        return self._sandbox

    def redact(self, case: unittest.TestCase, value_or_pattern: Target, placeholder: str) -> None:
        if self._sandbox is None:
            # To honour it would change snapshots that are stored.
            attributes.warn(
                case, "redact came before the sandbox, and is dropped: call it after super().setUp()"
            )
        else:
            self._sandbox.redact(value_or_pattern, placeholder)

    @contextlib.contextmanager
    def in_subtest(self, message: tuple[object, ...], parameters: Mapping[str, object]) -> Iterator[None]:
        """Have the subtest's parameters in the names of the snapshots that the block takes."""
        outer = self._subtests
        self._subtests = [*outer, lambda: subtest_label(message, parameters)]
        try:
            yield
        finally:
            self._subtests = outer

    def record_failure(self) -> None:
        """If the test has failed by now, put that on record, in case a cleanup kills the process."""
        if self._test is not None:
            self._test.catch_up()
            if self._test.verdict.failure and self._test.mixins_sandbox is not None:
                with contextlib.suppress(Exception):
                    self._test.mixins_sandbox.record()

    def run(
        self, case: unittest.TestCase, run_case: Callable[[Any], object], result: unittest.TestResult | None
    ) -> unittest.TestResult | None:
        """Run the test, hearing what it tells the result, and then end its sandbox."""
        if result is None:
            result = case.defaultTestResult()
            result.startTestRun()
            try:
                return case.run(result)
            finally:
                result.stopTestRun()
        test, finish = self._begin(case, with_own_attributes(result))
        try:
            run_case(test.result)
        except BaseException as error:
            test.note(Event(Outcome.INTERRUPTED, describe(error), error))
            finish()
            raise
        # Later tearDowns and cleanups may fail, or need the files, so nothing is deleted before this.
        test.after_teardown(finish)
        return result

    def debug(self, case: unittest.TestCase, debug_case: Callable[[], None]) -> None:
        """Run the test without a result, so that its error reaches the caller, and end its sandbox."""
        test, finish = self._begin(case, None)
        test.run_last_part(debug_case, finish, is_whole_test=True)

    def _begin(self, case: unittest.TestCase, result: object) -> tuple[CaseTest, Callable[[], None]]:
        """Begin the test. Return it, and the function that ends it and its sandbox."""
        test: CaseTest
        if is_pytest_item(result):
            from .pytest_listener import test_of  # Only now, since it imports pytest.

            test = test_of(result)
        else:
            test = CaseTest(case, result)
        self._test = test
        test.case = case
        test.has_mixin = True
        undo = contextlib.ExitStack()
        undo.callback(self._end, test)
        undo.callback(listen(result))
        # Remembered this early because a test may patch os.environ before it calls super().setUp().
        undo.callback(RepoRootChange().undo)
        test.listener.listen()
        test.begin()
        undo.callback(test.close_mixins_sandbox)
        return test, undo.close

    def _end(self, test: CaseTest) -> None:
        self._test = None
        self.setup_values = {}
        test.has_mixin = False
        test.end_of_case()


def _close_unheard(session: Session) -> None:
    """End a sandbox whose ``setUp`` was called by hand. It is kept, since the test may have failed."""
    session.verdict.note(Outcome.UNKNOWN, "setUp() was called outside run(), so the outcome is not known.\n")
    say(f"\n{session.close()}")


# Guards against a test that would pass without a sandbox, or without running


def check_bases(cls: type, mixin: type) -> None:
    """Refuse a class in which ``TestCase`` comes before the mixin, and so hides its ``setUp``."""
    order = cls.__mro__
    if unittest.TestCase in order and order.index(unittest.TestCase) < order.index(mixin):
        raise TypeError(
            f"{cls.__name__} has its bases in the wrong order, so it would get no sandbox: "
            f"put SandboxMixin first, as in `class {cls.__name__}(SandboxMixin, TestCase)`"
        )


def keep_ctrl_c_prompt(case: unittest.TestCase) -> None:
    """Let Ctrl-C interrupt an async test at once, even while it waits for a command."""
    if hasattr(case, "addAsyncCleanup") and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        # asyncio replaces that handler, and only that, by one under which Ctrl-C waits for an `await`.
        with contextlib.suppress(ValueError):  # This isn't the main thread.
            usual = signal.signal(signal.SIGINT, functools.partial(signal.default_int_handler))
            case.addCleanup(signal.signal, signal.SIGINT, usual)


def refuse_unrunnable(method: Callable[[], object], call: Any) -> None:
    """Refuse an async or generator test that a plain ``TestCase`` would pass without running it."""
    if call.__func__ is not vars(unittest.TestCase)["_callTestMethod"]:
        return
    if inspect.iscoroutinefunction(method):
        raise TypeError(
            "this test is async, so it would pass without running: "
            "subclass (SandboxMixin, IsolatedAsyncioTestCase), or make it a plain method"
        )
    if inspect.isgeneratorfunction(method) or inspect.isasyncgenfunction(method):
        raise TypeError("this test has a yield, so it would pass without running: remove that")


# How a subtest's parameters are spelled in the names of its snapshots


def subtest_label(message: tuple[object, ...], parameters: Mapping[str, object]) -> Label:
    """Return the subtest's part of a snapshot's name, and the one that version 0.1 gave it."""

    def spelled(other: Callable[[object], str]) -> str:
        named = [f"{name}={_spelling(value, other)}" for name, value in parameters.items()]
        return ",".join([*(_spelling(value, other) for value in message), *named])

    try:
        return Label(spelled(_by_value), spelled(_by_type))
    except RecursionError:  # A dataclass that holds itself.
        return Label(spelled(_by_type), spelled(_by_type))


def _spelling(value: object, other: Callable[[object], str]) -> str:
    if value is None or isinstance(value, (str, int, float, os.PathLike)):
        return str(value)
    if isinstance(value, (list, tuple)):
        return "+".join(_spelling(item, other) for item in value)
    if isinstance(value, Mapping):
        return "+".join(f"{_spelling(key, other)}={_spelling(item, other)}" for key, item in value.items())
    return other(value)


def _by_type(value: object) -> str:
    """Spell a value by its name or its type's. The default repr() has an address, which varies."""
    return str(getattr(value, "__name__", type(value).__name__))


def _by_value(value: object) -> str:
    # Only now, so that other tests don't pay for these.
    import datetime
    import numbers
    import uuid

    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name or value.value}"
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat().replace(":", "")  # With its colons it would be redacted as a timestamp.
    if isinstance(value, (bytes, bytearray)):
        return decode(bytes(value))
    if isinstance(value, (numbers.Number, datetime.timedelta, uuid.UUID, range)):
        return str(value)
    if isinstance(value, re.Pattern):
        return _spelling(value.pattern, _by_value)
    if isinstance(value, (set, frozenset)):
        return "+".join(sorted(_spelling(item, _by_value) for item in value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _spelling([getattr(value, f.name) for f in dataclasses.fields(value) if f.repr], _by_value)
    return _by_type(value)
