"""Checks a command's exit code and what it printed."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from ..process.crashes import is_fault
from ..process.result import CommandResult, details_of, exit_label, showing, transcript_without
from ..text.contains import Contains, missing_parts
from ..text.diff import diff, whole_diff
from ..text.display import brief, first_few
from ..text.hiding import hidden
from .lines import expected_lines
from .shapes import mismatches

__unittest = __tracebackhide__ = True

ExpectedCode: TypeAlias = int | Callable[[int], object]
Expected: TypeAlias = str | re.Pattern[str] | Callable[[str], object] | Sequence[object] | None


class _Mismatch(NamedTuple):
    """How a stream isn't what the test expects."""

    message: str
    shows_all: bool = False  # Whether the message has the whole stream, so that the transcript needn't.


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
        if mismatch := _stream_mismatch(result, name, wanted, doubts):
            problems.append(mismatch.message)
            if mismatch.shows_all:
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
            f"the program was {exit_label(result.returncode)}, and the predicate for its exit code takes "
            f"that crash for an ordinary failure:\n{details_of(result).command_line}\n"
            f"Expect the very code, or one above 0. If it should crash, expect {result.returncode}."
        )


def _takes_crash_for_refusal(result: CommandResult, code: ExpectedCode) -> bool:
    """Tell whether the program crashed and the predicate accepts 1 too, as ``code != 0`` does."""
    has_crashed = is_fault(result.returncode or 0)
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


def _stream_mismatch(
    result: CommandResult, name: str, wanted: Expected, doubts: list[str]
) -> _Mismatch | None:
    """Return how stdout or stderr isn't what the test expects, or None if it is."""
    if wanted is None:
        return None
    actual = getattr(result, name)
    if isinstance(wanted, re.Pattern):
        return (
            None
            if wanted.search(actual)
            else _Mismatch(f"{name} has no match for {hidden(repr(wanted.pattern))}")
        )
    if isinstance(wanted, str):
        return None if wanted == actual else _as_diff(f"{name} differs", wanted, actual)
    if isinstance(wanted, Contains):
        missing = " or ".join(map(brief, missing_parts(wanted, actual)))
        return _Mismatch(f"{name} doesn't contain {missing}") if missing else None
    if isinstance(wanted, (list, tuple)):
        return _lines_mismatch(name, wanted, _lines(result, name), doubts)
    if callable(wanted):
        problem = "\n".join(mismatches(actual, wanted, doubts, name))
        is_quoted_whole = len(actual) < 200 and brief(actual) == repr(actual)
        return _Mismatch(problem, is_quoted_whole) if problem else None
    raise TypeError(f"{name}= takes text, a compiled pattern, a predicate or a list, not {brief(wanted)}")


def _lines_mismatch(
    name: str, wanted: Sequence[object], lines: list[str], doubts: list[str]
) -> _Mismatch | None:
    problems = list(mismatches(lines, wanted, doubts, name))
    if not problems:
        return None
    expected = expected_lines(wanted, lines)
    if expected == lines:  # A predicate gave another answer the second time.
        return _Mismatch("\n".join(first_few(problems)))
    old, new = ("".join(f"{line}\n" for line in side) for side in (expected, lines))
    return _as_diff(f"the lines of {name} differ", old, new)


def _as_diff(title: str, expected: str, actual: str) -> _Mismatch:
    sides = (expected, actual, "expected", "actual")
    whole = whole_diff(*sides)
    return _Mismatch(f"{title}\n{whole or diff(*sides)}", shows_all=whole is not None)
