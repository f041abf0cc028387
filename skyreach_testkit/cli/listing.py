"""``list``: a line for each kept sandbox."""

import argparse
import json
from typing import NamedTuple

from ..record.reader import FoundRecord, read_record
from ..storage.sandbox_paths import SandboxPaths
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


class _Kept(NamedTuple):
    """What is listed of one sandbox."""

    paths: SandboxPaths
    record: FoundRecord
    size: int


def run(options: argparse.Namespace) -> int:
    base = base_of(options)
    found = [
        _Kept(paths, read_record(paths), size_in_bytes(paths.repo, paths.companion))
        for paths in kept_sandboxes(base)
    ]
    if options.json:
        print(json.dumps([_as_data(kept) for kept in found], indent=2))
    elif found:
        _print_table(found)
    else:
        print(f"No kept sandboxes in {one_line(base)}")
    return 0


def _as_data(kept: _Kept) -> dict[str, object]:
    return {
        "name": full_name(kept.paths),
        "path": kept.paths.repo,
        "test": kept.record.test or None,
        "outcome": outcome_label(kept.record),
        "age_seconds": round(age_in_seconds(kept.paths), 3),
        "size_bytes": kept.size,
        "problem": kept.record.problem or None,
    }


def _print_table(found: list[_Kept]) -> None:
    rows = [("NAME", "TEST", "OUTCOME", "AGE", "SIZE", "")]
    for paths, record, size in found:
        rows.append(
            (
                full_name(paths),
                record.test or "?",
                outcome_label(record),
                readable_age(age_in_seconds(paths)),
                readable_size(size),
                record.problem,
            )
        )
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
