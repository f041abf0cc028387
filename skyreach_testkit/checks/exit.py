"""Checks a command's exit code and what it printed."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from ..process.crashes import is_fault
from ..process.result import CommandResult, details_of, exit_label, showing, transcript_without
from ..text.diff import diff, whole_diff
from ..text.display import brief, first_few, hidden
from ..text.matching import Contains, Stuck, missing_parts
from .shapes import first_stuck, mismatches, unmet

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


# Writes out the text that a list of lines asks for, so that a diff can show how the output differs.
#
# The list may hold patterns, predicates and .... Each that is met is replaced by the lines that met it, and
# so only the real differences are left. This only explains a failure: shapes.py decides whether it is one.

# Pairing tries each item on each line. Past their product, only a window of this size is paired.
_MOST_ITEMS = 40
_MOST_LINES = 1000
# A line that nothing asks for costs 1. To call an item unmet although its line is near would mislead.
_COST_OF_UNMET_ITEM = 3


def expected_lines(wanted: Sequence[object], lines: list[str]) -> list[str]:
    """Return the lines, with the fewest changes that the list asks for.

    For a long list or output, only the first place that differs is changed.
    """
    if len(wanted) * len(lines) <= _MOST_ITEMS * _MOST_LINES:
        return _written_out(wanted, lines)
    stuck = first_stuck(lines, wanted, doubts=[]) or Stuck(len(wanted), len(wanted), could_be_later=False)
    items = list(wanted[stuck.item : stuck.item + _MOST_ITEMS])
    if ... in items:
        items = items[: items.index(...)]
    before = [...] if stuck.could_be_later else []
    after = [...] if stuck.item + len(items) < len(wanted) else []
    start, end = stuck.position, stuck.position + _MOST_LINES
    window = _written_out([*before, *items, *after], lines[start:end])
    return [*lines[:start], *window, *(lines[end:] if before or after else [])]


def _written_out(wanted: Sequence[object], lines: list[str]) -> list[str]:
    """Return the lines that the cheapest pairing keeps, and a label for each item that has no line."""
    costs = _costs(wanted, lines)
    written = []
    at = 0
    for index, item in enumerate(wanted):
        row, next_row = costs[index], costs[index + 1]
        if item is ...:
            while at < len(lines) and row[at] == row[at + 1]:
                written.append(lines[at])
                at += 1
            continue
        while True:
            if at < len(lines) and row[at] == next_row[at + 1] and _fits(lines[at], item):
                written.append(lines[at])
                at += 1
                break
            if row[at] == next_row[at] + _COST_OF_UNMET_ITEM:
                follows_gap = index > 0 and wanted[index - 1] is ...
                written.append(_label(item, lines if follows_gap else lines[at : at + 1]))
                break
            at += 1  # Nothing asks for this line.
    return written


def _costs(wanted: Sequence[object], lines: list[str]) -> list[list[int]]:
    """Return, at ``[i][j]``, the cost of the cheapest pairing of ``wanted[i:]`` with ``lines[j:]``."""
    rows = [list(range(len(lines), -1, -1))]
    for item in reversed(wanted):
        next_row = rows[-1]
        is_gap = item is ...
        row = [cost + (0 if is_gap else _COST_OF_UNMET_ITEM) for cost in next_row]
        for at in reversed(range(len(lines))):
            row[at] = min(row[at], row[at + 1] + (0 if is_gap else 1))
            if not is_gap and next_row[at + 1] < row[at] and _fits(lines[at], item):
                row[at] = next_row[at + 1]
        rows.append(row)
    return rows[::-1]


def _fits(line: str, item: object) -> bool:
    return line == item if isinstance(item, str) else not any(mismatches(line, item, doubts=[]))


def _label(item: object, candidates: list[str]) -> str:
    """Return what stands in the diff for an item that no line met. ``candidates`` could have met it."""
    if isinstance(item, str):
        return f"<{brief(item)}, which is not one line>" if "\n" in item else item
    if isinstance(item, Contains):
        candidates = sorted(candidates, key=lambda line: len(missing_parts(item, line)))
    return f"<{unmet(candidates[0] if candidates else '', item, doubts=[]) or brief(item)}>"
