"""A unified diff of bounded size and linear cost, with nothing invisible in it."""

import difflib
import io
import itertools
from collections.abc import Iterator, Sequence

from .display import hidden, visible

_CONTEXT = 3
# difflib is quadratic at best, so it sees only this many lines from the first difference on.
_WINDOW = 1000
_WIDTH = 200
_MOST_WHOLE = 12


def diff(old: str, new: str, old_label: str, new_label: str, most: int = 60) -> str:
    """Return a diff of ``most`` lines at most."""
    shown = list(itertools.islice(_hunks(_lines(old), _lines(new), most * 2 // 5), most + 1))
    if len(shown) > most:
        shown[most] = "[... more differences left out ...]"
    return "\n".join([f"--- {old_label}", f"+++ {new_label}", *shown])


def whole_diff(old: str, new: str, old_label: str, new_label: str) -> str | None:
    """Return a diff that leaves out no line of either text, or None if they are too long for that."""
    sides = [_lines(old), _lines(new)]
    if any(len(lines) > _MOST_WHOLE or max(map(len, lines), default=0) > _WIDTH for lines in sides):
        return None
    hunks = _hunks(sides[0], sides[1], side=_MOST_WHOLE, context=_MOST_WHOLE)
    return "\n".join([f"--- {old_label}", f"+++ {new_label}", *hunks])


def _lines(text: str) -> list[str]:
    # splitlines() would also split at, and so hide, carriage returns and form feeds.
    return io.StringIO(hidden(text), newline="\n").readlines()


def shared_start(old: Sequence[object], new: Sequence[object]) -> int:
    """Return how many items at the start of both sequences are equal."""
    size = 0
    most = min(len(old), len(new))
    for step in (4096, 64, 1):  # Slices are compared in C.
        while size + step <= most and old[size : size + step] == new[size : size + step]:
            size += step
    return size


def _hunks(old: list[str], new: list[str], side: int, context: int = _CONTEXT) -> Iterator[str]:
    """Yield the lines of the diff. Each change shows at most ``side`` removed and ``side`` added lines."""
    same = shared_start(old, new)
    start = max(same - context, 0)
    same_end = shared_start(old[same:][::-1], new[same:][::-1])
    cut = max(len(old), len(new)) - start - max(same_end - context, 0) > _WINDOW
    # Closing context that only one side's window reaches would show as changed.
    spare = same_end if cut else max(same_end - context, 0)
    old = old[start : len(old) - spare]
    new = new[start : len(new) - spare]
    matcher = difflib.SequenceMatcher(None, old[:_WINDOW], new[:_WINDOW])
    groups = list(matcher.get_grouped_opcodes(context))
    if cut and len(groups) > 1:
        last_tag, *_ = groups[-1][-1]
        if last_tag != "equal":
            groups.pop()  # The window's edge makes a difference that isn't one.
    for group in groups:
        _, first_line, *_ = group[0]
        yield f"@@ line {start + first_line + 1} @@"
        for tag, old_from, old_to, new_from, new_to in group:
            removed = old[old_from:old_to]
            added = new[new_from:new_to]
            if tag == "equal":
                yield from (_show(" ", line) for line in removed)
                continue
            # In a long text, difflib passes over lines that are frequent, such as empty ones.
            alike = shared_start(removed[::-1], added[::-1])
            closing = removed[len(removed) - alike :]
            removed = removed[: len(removed) - alike]
            added = added[: len(added) - alike]
            columns = dict(enumerate(map(shared_start, removed[:side], added)))
            for sign, lines in (("-", removed), ("+", added)):
                # Without a limit for each side, a long removal would crowd out what replaced it.
                yield from (_show(sign, line, columns.get(at, 0)) for at, line in enumerate(lines[:side]))
                if len(lines) > side:
                    yield f"{sign}[... and {len(lines) - side:,} more ...]"
            yield from (_show(" ", line) for line in closing[:context])
            if len(closing) > context:
                yield f" [... and {len(closing) - context:,} more ...]"
    if cut:
        yield "[... more differences left out ...]"


def _show(sign: str, line: str, column: int = 0) -> str:
    """Format one line of a diff, with its whitespace visible. A long one is cut to the part around
    ``column``.
    """
    text = line.removesuffix("\n")
    if len(text) > _WIDTH:
        begin = max(column - _WIDTH // 2, 0)
        end = begin + _WIDTH
        text = ("[...]" if begin else "") + text[begin:end] + ("[...]" if end < len(text) else "")
    text = visible(text)
    if sign != " ":
        bare = text.replace("\t", "\\t").rstrip(" ")
        text = bare + "\N{MIDDLE DOT}" * (len(text) - len(text.rstrip(" ")))
    return sign + text + ("" if line.endswith("\n") else "\n\\ no final newline")
