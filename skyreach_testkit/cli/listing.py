"""``list``: a line for each kept sandbox."""

import argparse
import json

from ..record.format import read_record
from ..storage.paths import SandboxPaths
from ..text.display import one_line
from .common import (
    age_in_seconds,
    base_of,
    full_name,
    kept_sandboxes,
    outcome_label,
    readable_age,
    readable_size,
    size_in_bytes,
)


def run(options: argparse.Namespace) -> int:
    base = base_of(options)
    found = kept_sandboxes(base)
    if options.json:
        print(json.dumps([_as_data(paths) for paths in found], indent=2))
    elif found:
        _print_table(found)
    else:
        print(f"No kept sandboxes in {one_line(base)}")
    return 0


def _as_data(paths: SandboxPaths) -> dict[str, object]:
    record = read_record(paths)
    return {
        "name": full_name(paths),
        "path": paths.repo,
        "test": record.test or None,
        "outcome": outcome_label(record),
        "age_seconds": round(age_in_seconds(paths), 3),
        "size_bytes": size_in_bytes(paths.repo, paths.companion),
        "problem": record.problem or None,
    }


def _print_table(found: list[SandboxPaths]) -> None:
    rows = [("NAME", "TEST", "OUTCOME", "AGE", "SIZE", "")]
    for paths in found:
        record = read_record(paths)
        rows.append(
            (
                full_name(paths),
                record.test or "?",
                outcome_label(record),
                readable_age(age_in_seconds(paths)),
                readable_size(size_in_bytes(paths.repo, paths.companion)),
                record.problem,
            )
        )
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
