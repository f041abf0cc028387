"""What the kit knows of pytest and unittest from the outside. They are looked up, never imported.

A plain ``with Sandbox()`` needs this too, so it stands below the rooms that it serves.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any, TextIO

from ..text.display import say

NOT_FAILURES = ("passed", "skipped", "expected failure")

# In this order, because pytest's XFailed is a Failed.
_ENDINGS = (
    ("builtins", "KeyboardInterrupt", "interrupted"),
    ("unittest", "SkipTest", "skipped"),
    ("_pytest.outcomes", "Skipped", "skipped"),
    ("_pytest.outcomes", "XFailed", "expected failure"),
    ("_pytest.outcomes", "Failed", "failed"),
    ("builtins", "AssertionError", "failed"),
)


def outcome_of(error: BaseException | None) -> str:
    for module, name, outcome in _ENDINGS:
        if isinstance(error, getattr(sys.modules.get(module), name, ())):
            return outcome
    return "passed" if error is None else "error"


def traceback_of(error: BaseException) -> str:
    try:
        return "".join(traceback.format_exception(error))
    except (OSError, ImportError):  # It imports modules on first use, which fails at the limit of open files.
        return f"{error!r}\n"


def running_case() -> Any:
    """The ``TestCase`` that this thread is running, if any."""
    frame: FrameType | None = sys._getframe()
    while frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) != ("unittest.case", "run"):
        frame = frame.f_back
    return frame and frame.f_locals["self"]


def running_node() -> str:
    """The id of the test that pytest is running, if any."""
    return os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]


def node_parts(node: str) -> tuple[str, list[str], list[str]]:
    """The file, the names of the classes and the function, and the id of the parameters if there is one."""
    file, _, rest = node.partition("::")
    names, bracket, parameters = rest.partition("[")
    return file, names.split("::") if names else [], [parameters[:-1]] if bracket else []


def node_arguments(file: str, node: str) -> tuple[str, ...]:
    """What Python needs in order to run that test."""
    return ("-m", "pytest", f"{file}::{node.partition('::')[2]}")


def announce(message: str, stream: TextIO | None = None) -> None:
    """Say something that must be seen although the test may pass."""
    if running_node() and "_pytest" in sys.modules:
        # pytest discards what a passing test prints, at the level of file descriptors.
        atexit.register(say, message)
    else:
        say(message, stream)


class PytestItem:
    """One test of pytest's. It is also what pytest gives to a ``TestCase`` as its result."""

    def __init__(self, item: Any) -> None:
        self.node: str = item.nodeid
        self._item = item
        self._phase = "call"
        self._report = ""

    @classmethod
    def behind(cls, result: object) -> PytestItem | None:
        return cls(result) if hasattr(result, "add_report_section") else None

    def add_report(self, report: str) -> None:
        """Only the first counts, so that it stands once."""
        if self._report:
            return
        self._report, item = f"{report}\n", self._item
        if self._phase == "teardown":
            item.add_report_section("teardown", "stderr", self._report)
        elif len(getattr(item, "_excinfo", None) or ()) > 1:
            # pytest shows a test's second ending, such as a failure after a skip, as an error in teardown.
            item.addfinalizer(lambda: item.add_report_section("teardown", "stderr", self._report))
        else:
            item.add_report_section("call", "stderr", self._report)
            item.addfinalizer(self.withdraw_report)

    def withdraw_report(self) -> None:
        """pytest repeats a section with each later failure of the test."""
        with contextlib.suppress(AttributeError, ValueError):
            self._item._report_sections.remove(("call", "stderr", self._report))

    def wrap_postponed_teardown(self, wrapper: Callable[[Callable[[], None]], None]) -> bool:
        """``--pdb`` runs tearDown after run(). If it will, it is now handed to the wrapper instead."""
        postponed = getattr(self._item, "_explicit_tearDown", None)
        if postponed is None:
            return False

        def tear_down() -> None:
            self._phase = "teardown"
            wrapper(postponed)

        self._item._explicit_tearDown = tear_down
        return True
