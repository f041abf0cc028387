"""The kit's warning, and the line of the test to which it is attributed."""

import functools
import re
import sys
import warnings
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

from ..text.display import one_line

_NOT_THE_TEST = (__name__.partition(".")[0], "contextlib", "functools", "unittest", "_pytest", "pluggy")
_CALLERS_OF_TESTS = ("unittest.case", "_pytest.python", "_pytest.fixtures", "_pytest.runner")


class SandboxWarning(UserWarning):
    """A test did something that is probably a mistake, such as ignoring a command that crashed.

    The message has the cure. With ``strict_sandbox = True``, ``Sandbox(strict=True)`` or a filter that
    makes this warning an error, the test fails and keeps its sandbox.
    """


class Line(NamedTuple):
    """A place in the user's files."""

    file: str
    number: int
    module: str

    def __str__(self) -> str:
        return f"{one_line(self.file)}:{self.number}"


def calling_line(function: str) -> Line | None:
    """Return the line that the test of that name is at, or else the line that called the kit."""
    caller = None
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        package = module.partition(".")[0]
        if package not in _NOT_THE_TEST:
            line = Line(frame.f_code.co_filename, frame.f_lineno, module)
            if frame.f_code.co_name == function:
                return line
            caller = caller or line
        elif frame.f_code is _call_for.__code__:
            registered_at: Line = frame.f_locals["line"]
            return caller or registered_at
        elif module in _CALLERS_OF_TESTS and caller is None:
            return None  # The runner called the kit itself, as for a transcript file.
        frame = frame.f_back
    return caller


def tied_to_this_line(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a cleanup whose warnings point at the caller's line, if it is the kit's and so has no line."""
    module = getattr(getattr(function, "func", function), "__module__", None)  # It may be a partial.
    if str(module).partition(".")[0] == _NOT_THE_TEST[0] and (line := calling_line("")):
        return functools.partial(_call_for, line, function)
    return function


def _call_for(line: Line, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call the function. ``calling_line`` finds the line in this frame."""
    return function(*args, **kwargs)


def issue(message: str, line: Line) -> None:
    """Issue a ``SandboxWarning`` at that line. This raises it if a filter says so."""
    warnings.warn_explicit(message, SandboxWarning, line.file, line.number, line.module)


class Filters:
    """The filters at one moment. One that a test sets in ``setUp`` or a block has gone by the test's end."""

    def __init__(self) -> None:
        # With context-aware warnings (3.14), a catch_warnings block leaves ``warnings.filters`` alone.
        in_force = getattr(warnings, "_get_filters", lambda: warnings.filters)
        self._filters = list(in_force())

    def issue_later(self, message: str, line: Line) -> None:
        """As ``issue``, but these filters decide first whether it is an error, or is ignored."""
        action = self._action(message, line)
        if action == "error":
            raise SandboxWarning(message)
        if action != "ignore":
            issue(message, line)

    def makes_error(self, message: str, line: Line) -> bool:
        """Tell whether these filters, or those now in force, turn that warning into an error."""
        action = self._action(message, line)
        return action == "error" or (action != "ignore" and Filters()._action(message, line) == "error")

    def _action(self, message: str, line: Line) -> str:
        """Return the action of the first filter that matches, as the ``warnings`` module would."""
        for action, text, category, module, number in self._filters:
            if (
                issubclass(SandboxWarning, category)
                and (text is None or re.match(text, message))
                and (module is None or re.match(module, line.module))
                and number in (0, line.number)
            ):
                return action
        return "default"
