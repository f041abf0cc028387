"""What the kit knows of pytest and unittest from the outside. They are looked up, never imported.

A plain ``with Sandbox()`` needs this too, so it stands below the folders that it serves.
"""

from __future__ import annotations

import atexit
import os
import re
import sys
from types import FrameType
from typing import Any, TextIO

from ..text.display import say


def running_case() -> Any:
    """Return the ``TestCase`` that this thread is running, if any."""
    return _local_of_caller("unittest.case", "run", "self")


def _local_of_caller(module: str, function: str, name: str) -> Any:
    """Return a local variable of the nearest call of that function on this thread's stack, or None."""
    frame: FrameType | None = sys._getframe()
    while frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) != (module, function):
        frame = frame.f_back
    return frame.f_locals[name] if frame else None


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
    return _local_of_caller("_pytest.runner", "runtestprotocol", "item")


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
