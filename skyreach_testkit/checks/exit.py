"""Checks a command's exit code and what it printed."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from ..process.result import CommandResult
from ..text.diff import diff
from ..text.display import brief

__unittest = __tracebackhide__ = True

Expected: TypeAlias = str | re.Pattern[str] | None


def check_exit(
    result: CommandResult, code: int, stdout: Expected, stderr: Expected, failure: type[BaseException]
) -> None:
    if not isinstance(result, CommandResult):
        raise TypeError(f"assertExit takes a CommandResult, not {brief(result)}; for a Process, call wait()")
    problems = [] if result.returncode == code else [f"expected exit code {code!r}, got {result.returncode}"]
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
    elif wanted is not None:
        raise TypeError(f"{name}= takes text or a compiled pattern, not {brief(wanted)}")
