"""Checks a command's exit code and what it printed."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from ..process.result import CommandResult
from ..text.diff import diff
from ..text.display import brief, first_few
from .shapes import mismatches

__unittest = __tracebackhide__ = True

ExpectedCode: TypeAlias = int | Callable[[int], object]
Expected: TypeAlias = str | re.Pattern[str] | Callable[[str], object] | Sequence[object] | None


def check_exit(
    result: CommandResult,
    code: ExpectedCode,
    stdout: Expected,
    stderr: Expected,
    failure: type[BaseException],
) -> None:
    if not isinstance(result, CommandResult):
        raise TypeError(f"assertExit takes a CommandResult, not {brief(result)}; for a Process, call wait()")
    problems = [*mismatches(result.returncode, code, "exit code")] if callable(code) else []
    if not callable(code) and result.returncode != code:
        problems.append(f"expected exit code {code!r}, got {result.returncode}")
    problems += [*_stream_problems(result, "stdout", stdout), *_stream_problems(result, "stderr", stderr)]
    if problems:
        raise failure("\n".join(problems) + f"\n\n{result}")


def _stream_problems(result: CommandResult, name: str, wanted: Expected) -> Iterator[str]:
    if isinstance(wanted, re.Pattern):
        if not wanted.search(getattr(result, name)):
            yield f"{name} has no match for {wanted.pattern!r}"
    elif isinstance(wanted, str):
        if wanted != (actual := getattr(result, name)):
            yield f"{name} differs\n{diff(wanted, actual, 'expected', 'actual')}"
    elif isinstance(wanted, (list, tuple)):
        # splitlines() would hide a stray carriage return or form feed.
        text, end = getattr(result, name), "\r\n" if result._details.tty else "\n"
        lines = text.removesuffix(end).split(end) if text else []
        yield from first_few([*mismatches(lines, wanted, name)])
    elif callable(wanted):
        yield from mismatches(getattr(result, name), wanted, name)
    elif wanted is not None:
        raise TypeError(f"{name}= takes text, a compiled pattern, a predicate or a list, not {brief(wanted)}")
