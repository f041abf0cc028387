"""Writes out the text that a list of lines asks for, so that a diff can show how the output differs.

The list may hold patterns, predicates and ``...``. Each that is met is replaced by the lines that met it, and
so only the real differences are left. This only explains a failure: ``shapes.py`` decides whether it is one.
"""

from collections.abc import Sequence

from ..text.contains import Contains, missing_parts
from ..text.display import brief
from ..text.ellipsis import Stuck
from .shapes import first_stuck, mismatches, unmet

__unittest = __tracebackhide__ = True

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
