"""What the kit knows of pytest and unittest from the outside. They are looked up, never imported.

A plain ``with Sandbox()`` needs this too, so it stands below the folders that it serves.
"""

from __future__ import annotations

import atexit
import os
import re
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any, TextIO

from ..text.display import say

# The mixin's is for a base class such as testtools', which doesn't call unittest's.
_RUNNING_A_CASE = ("unittest.case", f"{__name__.partition('.')[0]}.testcase.case")
_AROUND_THE_BODY = (
    *("setUp", "asyncSetUp", "setUpClass", "setUpModule", "pytest_runtest_setup", "pytest_fixture_setup"),
    *("tearDown", "asyncTearDown", "tearDownClass", "tearDownModule", "pytest_runtest_teardown"),
    *("doCleanups", "doClassCleanups", "doModuleCleanups"),
)


def running_case() -> Any:
    """Return the ``TestCase`` that this thread is running, if any."""
    return _local_of_caller(_RUNNING_A_CASE, "run", "self")


def is_in_test_body() -> bool:
    """Tell whether the caller is in a test's own code, and not in a set-up, a teardown or a fixture.

    Code that no runner has called, such as a script or a thread, counts as a test's own.
    """
    for frame in _callers():
        if frame.f_code.co_name in _AROUND_THE_BODY:
            return False
        if frame.f_code.co_name in ("_callTestMethod", "pytest_pyfunc_call"):
            break
    return True


def is_expected_to_fail() -> bool:
    """Tell whether this thread's test has unittest's ``expectedFailure``, or an ``xfail`` mark in force."""
    case = running_case()
    marked = (case, getattr(case, getattr(case, "_testMethodName", ""), None))
    is_marked = any(getattr(each, "__unittest_expecting_failure__", False) for each in marked)
    return is_marked or _xfail_mark() is not None


def _xfail_mark() -> Any:
    """Return pytest's reading of the running test's ``xfail`` mark, or None if none is in force."""
    item = running_item()
    if item is None or item.config.getoption("runxfail", True):  # The option goes with `-p no:skipping`.
        return None
    skipping = sys.modules["_pytest.skipping"]
    return item.stash.get(skipping.xfailed_key, None) or skipping.evaluate_xfail_marks(item)


def _callers() -> Iterator[FrameType]:
    """Yield the frames of this thread's stack, from the innermost."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _local_of_caller(modules: tuple[str, ...], function: str, name: str) -> Any:
    """Return a local variable of the nearest call of that function on this thread's stack, or None."""
    for frame in _callers():
        if frame.f_code.co_name == function and frame.f_globals.get("__name__") in modules:
            return frame.f_locals.get(name)
    return None


def running_node() -> str:
    """Return the id of the test that pytest is running, if any."""
    return os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]


def node_parts(node: str) -> tuple[str, list[str], list[str]]:
    """Split pytest's id into the file, the names of the classes and function, and any parameters' id."""
    file, _, rest = node.partition("::")
    names, bracket, parameters = rest.partition("[")
    return file, names.split("::") if names else [], [parameters[:-1]] if bracket else []


def without_repetition(node: str, item: Any) -> str:
    """Return a test's id without the number that pytest-repeat or pytest-flakefinder gave this run."""
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    file, _, name = node.partition("::")
    function, _, ids = name.removesuffix("]").partition("[")
    others = len(parameters)
    for parameter, number in parameters.items():
        if parameter == "__pytest_repeat_step_number":
            ids = re.sub(rf"(^|-){number + 1}-\d+$", "", ids)
            others -= 1
        elif parameter.startswith("__flakefinder_"):
            ids = re.sub(rf"^{number}(-|$)", "", ids)
            others -= 1
    if others == len(parameters):
        return node
    return f"{file}::{function}[{ids}]" if others else f"{file}::{function}"


def running_item() -> Any:
    """Return the test that pytest is running in this thread, if any."""
    return _local_of_caller(("_pytest.runner",), "runtestprotocol", "item")


def node_arguments(file: str, node: str) -> tuple[str, ...]:
    """Return the arguments with which Python runs that test under pytest."""
    return ("-m", "pytest", f"{file}::{node.partition('::')[2]}")


def announce(message: str, stream: TextIO | None = None) -> None:
    """Say something that must be seen although the test may pass."""
    if running_node() and "_pytest" in sys.modules:
        # pytest discards what a passing test prints, at the level of file descriptors.
        atexit.register(say, message)
    else:
        say(message, stream)
