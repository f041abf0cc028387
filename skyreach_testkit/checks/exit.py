"""``assertExit``, which checks a command's exit code and what it printed."""

from __future__ import annotations

import inspect
import numbers
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set, ValuesView
from typing import NamedTuple

from ..process.crashes import has_crashed, is_fault
from ..process.result import CommandResult, details_of, exit_label, showing, transcript
from ..terminal.plain_text import plain_text
from ..text.diff import diff, whole_diff
from ..text.display import as_printed, brief, decode, first_few
from ..text.matching import (
    Contains,
    Lacks,
    has_own_eq,
    nearest_positions,
    parts_of,
    searching_also,
    unmatched_stretches,
)
from .shapes import REFUSED, Unordered, items_of, list_search, mismatches, unmet

_NEAR_MISS = 0.4  # The likeness from which a line is shown as the one that an item was meant for.


class _Mismatch(NamedTuple):
    """How a stream isn't what the test expects."""

    message: str
    shows_all: bool = False  # Whether the message has the whole stream, so that the transcript needn't.


def check_exit(
    result: CommandResult,
    code: object,
    stdout: object,
    stderr: object,
    failure: type[BaseException],
    warn: Callable[[str], None],
) -> None:
    if not isinstance(result, CommandResult):
        raise TypeError(f"assertExit takes a CommandResult, not {brief(result)}; for a Process, call wait()")
    doubts: list[str] = []
    problems: list[str] = []
    if code is REFUSED:
        if got := _in_place_of_refusal(result):
            problems.append(f"expected a refusal, which is a failure without a crash, and got {got}")
    elif not isinstance(code, int):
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
            f"Expect the very code, or REFUSED. If it should crash, expect {result.returncode}."
        )


def _in_place_of_refusal(result: CommandResult) -> str:
    """Say how the command ended, unless it failed by itself and without a crash."""
    if not result.returncode:
        return f"exit code {result.returncode}"
    if details_of(result).ending is not None:
        return "a program that the kit had to end"
    return "a crash" if has_crashed(result) else ""


def _takes_crash_for_refusal(result: CommandResult, code: object) -> bool:
    """Tell whether the program crashed and the predicate accepts 1 too, as ``code != 0`` does."""
    # Another library's matcher may record each value that it is compared with, so it isn't asked again.
    is_predicate = inspect.isroutine(code) or (callable(code) and not has_own_eq(code))
    return is_predicate and is_fault(result.returncode or 0) and not any(mismatches(1, code, doubts=[]))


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


def _stream_mismatch(result: CommandResult, name: str, wanted: object, doubts: list[str]) -> _Mismatch | None:
    """Return how stdout or stderr isn't what the test expects, or None if it is."""
    if wanted is None:
        return None
    if isinstance(wanted, (list, tuple, Unordered)):
        return _lines_mismatch(result, name, wanted, doubts)
    actual = getattr(result, f"{name}_bytes" if _is_binary(wanted) else name)
    if isinstance(wanted, (str, bytes, bytearray)):
        return None if wanted == actual else _as_diff(f"{name} differs", _as_text(wanted), _as_text(actual))
    if isinstance(wanted, (re.Pattern, Contains)):  # The transcript shows the text better than a quotation.
        missing = unmet(actual, wanted, doubts)
        return _Mismatch(f"{name}: expected {missing}") if missing else None
    is_matcher = callable(wanted) or has_own_eq(wanted)
    if not is_matcher or isinstance(wanted, (numbers.Number, Set, Mapping, os.PathLike)):
        cure = (
            "for lines in any order, write Unordered(*lines)"
            if isinstance(wanted, Set)
            else "a line is text or a path, in a list"
        )
        raise TypeError(
            f"{name}= takes text, bytes, a compiled pattern, a predicate, a matcher or a list of lines, "
            f"not {brief(wanted)}: {cure}"
        )
    problem = "\n".join(mismatches(actual, _fitted_to(result, name, wanted), doubts, name))
    is_quoted_whole = len(actual) < 200 and repr(actual) in problem
    return _Mismatch(problem, is_quoted_whole) if problem else None


def _fitted_to(result: CommandResult, name: str, shape: object) -> object:
    """Return the shape as it applies to the text of that stream, or to one of its lines."""
    if isinstance(shape, Lacks) and name in details_of(result).on_terminal:
        return searching_also(shape, plain_text)  # A colour's code must not hide what a person can read.
    return as_printed(shape) if isinstance(shape, os.PathLike) else shape


def _is_binary(wanted: object) -> bool:
    return isinstance(wanted.pattern if isinstance(wanted, re.Pattern) else wanted, (bytes, bytearray))


def _as_text(given: str | bytes | bytearray) -> str:
    r"""Return text as it is, and bytes unambiguously: ``\xfe`` is a byte, and ``\\`` a backslash."""
    return given if isinstance(given, str) else decode(bytes(given).replace(b"\\", b"\\\\"))


def _lines_mismatch(
    result: CommandResult, name: str, wanted: Unordered | Sequence[object], doubts: list[str]
) -> _Mismatch | None:
    """Do the work of ``_stream_mismatch`` for lines. If each is given as bytes, the exact bytes count."""
    items = [_fitted_to(result, name, item) for item in items_of(wanted)]
    if any(isinstance(item, (list, tuple, Set, ValuesView, Iterator, Unordered)) for item in items):
        raise TypeError(
            f"{name}= has several lines in the place of one: give them one by one, as a * before a list "
            "does. Unordered can only stand for all the lines"
        )
    if any(map(_is_binary, items)):
        if not all(item is ... or isinstance(item, (bytes, bytearray)) for item in items):
            raise TypeError(
                f"{name}= mixes bytes with other kinds of line: give each line as bytes, or none. "
                "A pattern of bytes can only stand for the whole stream"
            )
        items = [_as_text(item) if isinstance(item, (bytes, bytearray)) else item for item in items]
        text = _as_text(getattr(result, f"{name}_bytes"))
    else:
        text = getattr(result, name)
    # splitlines() would hide a stray carriage return or form feed.
    end = details_of(result).line_end(name)
    lines = text.removesuffix(end).split(end) if text else []
    is_unordered = isinstance(wanted, Unordered)
    problems = list(mismatches(lines, Unordered(*items) if is_unordered else items, doubts, name))
    if not problems:
        return None
    # The lines may also come out the same if a predicate gives another answer the second time.
    if is_unordered or (expected := expected_lines(items, lines)) == lines:
        return _Mismatch("\n".join(first_few(problems)))
    old, new = ("".join(f"{line}\n" for line in side) for side in (expected, lines))
    return _as_diff(f"the lines of {name} differ", old, new)


def _as_diff(title: str, expected: str, actual: str) -> _Mismatch:
    sides = (expected, actual, "expected", "actual")
    whole = whole_diff(*sides)
    return _Mismatch(f"{title}\n{whole or diff(*sides)}", shows_all=whole is not None)


# Showing how lines differ from a list.


def expected_lines(wanted: Sequence[object], lines: list[str]) -> list[str]:
    """Return the lines as the list would have them, so that a diff shows only the real differences.

    Each pattern, predicate or ``...`` that is met is replaced by the lines that met it.
    """

    def likeness(item: int, position: int) -> float:
        return _likeness(wanted[item], lines[position])

    search = list_search(lines, wanted, doubts=[])
    written: list[str] = []
    for items, positions in unmatched_stretches(search):
        gaps = [item for item in items if wanted[item] is ...]
        in_turn = dict(zip(items, positions, strict=False))
        nearest = nearest_positions(search, items, positions, likeness) if gaps else in_turn
        labels = {
            item: _label(wanted[item], lines[nearest[item]] if item in nearest else "")
            for item in items
            if wanted[item] is not ...
        }
        if gaps:  # They accept the lines, except each that an item was probably meant for.
            replaced = {
                position: labels.pop(item)
                for item, position in nearest.items()
                if not gaps[0] < item < gaps[-1] or likeness(item, position) >= _NEAR_MISS
            }
            written += [replaced.get(position, lines[position]) for position in positions]
        written += [*labels.values(), *lines[positions.stop : positions.stop + 1]]
    return written


def _likeness(item: object, line: str) -> float:
    """Return how much of an item's text is in the line, from 0 to 1, counted in pieces of three letters."""
    text = str(item.pattern if isinstance(item, re.Pattern) else item)
    text = " ".join(parts_of(item)) if isinstance(item, Contains) else text
    pieces = [text[start : start + 3] for start in range(min(len(text), 60))]
    return sum(piece in line for piece in pieces) / max(len(pieces), 1)


def _label(item: object, line: str) -> str:
    """Return what stands in the diff for an item that no line met. ``line`` came nearest."""
    if isinstance(item, str):
        return f"<{brief(item)}, which is not one line>" if "\n" in item else item
    return f"<{unmet(line, item, doubts=[]) or brief(item)}>"
