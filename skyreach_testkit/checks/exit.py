"""Checks a command's exit code and what it printed."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from ..process.result import CommandResult, status_of
from ..process.unnoticed import _CRASHES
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
    warn: Callable[[str], None],
) -> None:
    if not isinstance(result, CommandResult):
        raise TypeError(f"assertExit takes a CommandResult, not {brief(result)}; for a Process, call wait()")
    problems = [
        *_code_problems(result, code),
        *_stream_problems(result, "stdout", stdout),
        *_stream_problems(result, "stderr", stderr),
    ]
    empty_stderr = _why_stderr_is_empty(result) if stderr is not None else ""
    if problems:
        raise failure("\n".join(filter(None, [*problems, empty_stderr])) + f"\n\n{result}")
    if empty_stderr:
        warn(f"stderr= checks nothing here: {empty_stderr}")
    if _takes_crash_for_refusal(result, code):
        warn(
            f"the program was {status_of(result.returncode)}, and the predicate for its exit code takes that "
            f"crash for an ordinary failure:\n{result._details.command_line}\n"
            f"Expect the very code, or one above 0. If it should crash, expect {result.returncode}."
        )


def _code_problems(result: CommandResult, code: ExpectedCode) -> Iterator[str]:
    if callable(code):
        yield from mismatches(result.returncode, code, "exit code")
    elif result.returncode != code:
        yield f"expected exit code {code!r}, got {result.returncode}"


def _takes_crash_for_refusal(result: CommandResult, code: ExpectedCode) -> bool:
    """As ``lambda code: code != 0`` does."""
    has_crashed = -(result.returncode or 0) in _CRASHES
    return has_crashed and callable(code) and not any(mismatches(1, code))


def _why_stderr_is_empty(result: CommandResult) -> str:
    details = result._details
    if not details.stderr_is_merged:
        return ""
    if details.tty:
        return (
            "stderr went to the terminal, so the result's stderr is always empty. Check result.text, "
            "or keep stderr apart with tty=('stdin', 'stdout')"
        )
    return "stderr was merged into stdout, so it is always empty. Check stdout=, or drop merge_stderr=True"


def _stream_problems(result: CommandResult, name: str, wanted: Expected) -> Iterator[str]:
    if wanted is None:
        return
    actual = getattr(result, name)
    if isinstance(wanted, re.Pattern):
        if not wanted.search(actual):
            yield f"{name} has no match for {wanted.pattern!r}"
    elif isinstance(wanted, str):
        if wanted != actual:
            yield f"{name} differs\n{diff(wanted, actual, 'expected', 'actual')}"
    elif isinstance(wanted, (list, tuple)):
        # splitlines() would hide a stray carriage return or form feed.
        end = "\r\n" if result._details.tty else "\n"
        lines = actual.removesuffix(end).split(end) if actual else []
        yield from first_few([*mismatches(lines, wanted, name)])
    elif callable(wanted):
        yield from mismatches(actual, wanted, name)
    else:
        raise TypeError(f"{name}= takes text, a compiled pattern, a predicate or a list, not {brief(wanted)}")
