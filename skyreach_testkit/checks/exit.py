"""Checks a command's exit code and what it printed."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from ..process.result import CommandResult, details_of, showing, status_of, transcript_without
from ..process.unnoticed import CRASHES
from ..text.diff import diff, whole_diff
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
    doubts: list[str] = []
    problems: list[str] = []
    if callable(code):
        problems += mismatches(result.returncode, code, doubts, "exit code")
    elif result.returncode != code:
        problems.append(f"expected exit code {code!r}, got {result.returncode}")
    shown_streams = []
    for name, wanted in {"stdout": stdout, "stderr": stderr}.items():
        found = list(_stream_problems(result, name, wanted, doubts))
        problems += found
        if found and _shows_all(getattr(result, name), wanted):
            shown_streams.append(name)
    empty_stderr = _why_stderr_is_empty(result) if stderr is not None else ""
    if problems:
        lines = [*problems, empty_stderr] if empty_stderr else problems
        raise showing(result, failure("\n".join([*lines, "", transcript_without(result, shown_streams)])))
    if doubts:
        warn(doubts[0])
    if empty_stderr:
        warn(f"stderr= checks nothing here: {empty_stderr}")
    if _takes_crash_for_refusal(result, code):
        warn(
            f"the program was {status_of(result.returncode)}, and the predicate for its exit code takes that "
            f"crash for an ordinary failure:\n{details_of(result).command_line}\n"
            f"Expect the very code, or one above 0. If it should crash, expect {result.returncode}."
        )


def _takes_crash_for_refusal(result: CommandResult, code: ExpectedCode) -> bool:
    """Tell whether the program crashed and the predicate accepts 1 too, as ``code != 0`` does."""
    has_crashed = -(result.returncode or 0) in CRASHES
    return has_crashed and callable(code) and not any(mismatches(1, code, doubts=[]))


def _why_stderr_is_empty(result: CommandResult) -> str:
    """Explain where stderr went if the result can't have it. Otherwise return nothing."""
    details = details_of(result)
    if not details.stderr_is_merged:
        return ""
    if "stderr" in details.on_terminal:
        return (
            "stderr went to the terminal, so the result's stderr is always empty. Check result.text, "
            "or keep stderr apart with tty=('stdin', 'stdout')"
        )
    return "stderr was merged into stdout, so it is always empty. Check stdout=, or drop merge_stderr=True"


def _lines(result: CommandResult, name: str) -> list[str]:
    # splitlines() would hide a stray carriage return or form feed.
    text: str = getattr(result, name)
    end = details_of(result).line_end(name)
    return text.removesuffix(end).split(end) if text else []


def _shows_all(actual: str, wanted: Expected) -> bool:
    """Tell whether a mismatch shows the whole stream: as the new side of a diff, or as a quoted value."""
    if isinstance(wanted, str):
        return whole_diff(wanted, actual, "", "") is not None
    return callable(wanted) and len(actual) < 200 and brief(actual) == repr(actual)


def _stream_problems(result: CommandResult, name: str, wanted: Expected, doubts: list[str]) -> Iterator[str]:
    """Yield a message for each way in which stdout or stderr isn't what the test expects."""
    if wanted is None:
        return
    actual = getattr(result, name)
    if isinstance(wanted, re.Pattern):
        if not wanted.search(actual):
            yield f"{name} has no match for {wanted.pattern!r}"
    elif isinstance(wanted, str):
        if wanted != actual:
            sides = (wanted, actual, "expected", "actual")
            yield f"{name} differs\n{whole_diff(*sides) or diff(*sides)}"
    elif isinstance(wanted, (list, tuple)):
        yield from first_few([*mismatches(_lines(result, name), wanted, doubts, name)])
    elif callable(wanted):
        yield from mismatches(actual, wanted, doubts, name)
    else:
        raise TypeError(f"{name}= takes text, a compiled pattern, a predicate or a list, not {brief(wanted)}")
