"""Checks a command's exit code and what it printed."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from ..process.result import CommandResult, status_of, transcript_without
from ..process.unnoticed import CRASHES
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
    doubts: list[str] = []
    about_streams = {
        "stdout": list(_stream_problems(result, "stdout", stdout, doubts)),
        "stderr": list(_stream_problems(result, "stderr", stderr, doubts)),
    }
    problems = [*_code_problems(result, code, doubts), *about_streams["stdout"], *about_streams["stderr"]]
    empty_stderr = _why_stderr_is_empty(result) if stderr is not None else ""
    if problems:
        shown = [
            name for name, found in about_streams.items() if found and _shows_all(found[0], result, name)
        ]
        lines = [*problems, empty_stderr] if empty_stderr else problems
        raise failure("\n".join(lines) + f"\n\n{transcript_without(result, shown)}")
    if doubts:
        warn(doubts[0])
    if empty_stderr:
        warn(f"stderr= checks nothing here: {empty_stderr}")
    if _takes_crash_for_refusal(result, code):
        warn(
            f"the program was {status_of(result.returncode)}, and the predicate for its exit code takes that "
            f"crash for an ordinary failure:\n{result._details.command_line}\n"
            f"Expect the very code, or one above 0. If it should crash, expect {result.returncode}."
        )


def _code_problems(result: CommandResult, code: ExpectedCode, doubts: list[str]) -> Iterator[str]:
    if callable(code):
        yield from mismatches(result.returncode, code, doubts, "exit code")
    elif result.returncode != code:
        yield f"expected exit code {code!r}, got {result.returncode}"


def _takes_crash_for_refusal(result: CommandResult, code: ExpectedCode) -> bool:
    """As ``lambda code: code != 0`` does."""
    has_crashed = -(result.returncode or 0) in CRASHES
    return has_crashed and callable(code) and not any(mismatches(1, code, doubts=[]))


def _why_stderr_is_empty(result: CommandResult) -> str:
    details = result._details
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
    end = result._details.line_end(name)
    return text.removesuffix(end).split(end) if text else []


def _shows_all(problem: str, result: CommandResult, name: str) -> bool:
    """Whether the whole stream stands in this text: as a value, or as the new side of a diff."""
    text = getattr(result, name)
    if len(text) > len(problem):
        return False
    new_side = [line for line in problem.split("\n") if line.startswith((" ", "+"))]
    is_in_diff = (
        len(new_side) == len(_lines(result, name)) + 1 and "[..." not in problem
    )  # One is the header.
    return is_in_diff or repr(text) in problem or repr(_lines(result, name)) in problem


def _stream_problems(result: CommandResult, name: str, wanted: Expected, doubts: list[str]) -> Iterator[str]:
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
        yield from first_few([*mismatches(_lines(result, name), wanted, doubts, name)])
    elif callable(wanted):
        yield from mismatches(actual, wanted, doubts, name)
    else:
        raise TypeError(f"{name}= takes text, a compiled pattern, a predicate or a list, not {brief(wanted)}")
