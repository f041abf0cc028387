"""``assertExit``, which checks a command's exit code and what it printed."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from ..process.crashes import is_fault
from ..process.result import CommandResult, details_of, exit_label, showing, transcript
from ..text.diff import diff, whole_diff
from ..text.display import brief, first_few, hidden
from ..text.matching import Contains, missing_parts, nearest_positions, parts_of, unmatched_stretches
from .shapes import list_search, mismatches, unmet

ExpectedCode: TypeAlias = int | Callable[[int], object]
Expected: TypeAlias = str | re.Pattern[str] | Callable[[str], object] | Sequence[object] | None

_MOST_CANDIDATES = 1000
_NEAR_MISS = 0.4  # The likeness from which a line is shown as the one that an item was meant for.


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
        raise showing(result, failure("\n".join([*lines, "", transcript(result, shown_streams)])))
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


def expected_lines(wanted: Sequence[object], lines: list[str]) -> list[str]:
    """Return the lines as the list would have them, so that a diff shows only the real differences.

    Each pattern, predicate or ``...`` that is met is replaced by the lines that met it.
    """

    def likeness(item: int, position: int) -> float:
        return _likeness(wanted[item], lines[position])

    search = list_search(lines, wanted, doubts=[])
    written: list[str] = []
    for items, positions in unmatched_stretches(search):
        candidates = lines[positions.start : positions.stop]
        labels = {item: _label(wanted[item], candidates) for item in items if wanted[item] is not ...}
        if gaps := [item for item in items if item not in labels]:
            # A gap accepts the lines, except those that an item was probably meant for.
            for item, position in nearest_positions(search, items, positions, likeness).items():
                could_be_anywhere = gaps[0] < item < gaps[-1]
                if not could_be_anywhere or likeness(item, position) >= _NEAR_MISS:
                    candidates[position - positions.start] = labels.pop(item)
            written += candidates
        written += [*labels.values(), *lines[positions.stop : positions.stop + 1]]
    return written


def _likeness(item: object, line: str) -> float:
    """Return how much of an item's text is in the line, from 0 to 1, counted in pieces of three letters."""
    text = str(item.pattern if isinstance(item, re.Pattern) else item)
    text = " ".join(parts_of(item)) if isinstance(item, Contains) else text
    pieces = [text[start : start + 3] for start in range(min(len(text), 60))]
    return sum(piece in line for piece in pieces) / max(len(pieces), 1)


def _label(item: object, candidates: list[str]) -> str:
    """Return what stands in the diff for an item that no line met. ``candidates`` could have met it."""
    if isinstance(item, str):
        return f"<{brief(item)}, which is not one line>" if "\n" in item else item
    if isinstance(item, Contains):
        candidates = sorted(candidates[:_MOST_CANDIDATES], key=lambda line: len(missing_parts(item, line)))
    return f"<{unmet(candidates[0] if candidates else '', item, doubts=[]) or brief(item)}>"
