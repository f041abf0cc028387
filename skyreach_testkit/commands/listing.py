"""``list``: a line for each kept sandbox."""

import argparse
import json
from typing import NamedTuple

from ..record.reader import FoundRecord, read_record
from ..storage.place import Place
from ..text.display import one_line
from .common import base_of, full_name, readable_age, readable_size
from .kept import age_in_seconds, kept_places, outcome_of, size_in_bytes


class _Kept(NamedTuple):
    """What is listed of one sandbox."""

    place: Place
    record: FoundRecord
    size: int


def run(options: argparse.Namespace) -> int:
    base = base_of(options)
    found = [
        _Kept(place, read_record(place), size_in_bytes(place.repo, place.companion))
        for place in kept_places(base)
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
        "name": full_name(kept.place),
        "path": kept.place.repo,
        "test": kept.record.test or None,
        "outcome": outcome_of(kept.record),
        "age_seconds": round(age_in_seconds(kept.place), 3),
        "size_bytes": kept.size,
        "problem": kept.record.problem or None,
    }


def _print_table(found: list[_Kept]) -> None:
    rows = [("NAME", "TEST", "OUTCOME", "AGE", "SIZE", "")]
    for place, record, size in found:
        age = readable_age(age_in_seconds(place))
        rows.append(
            (
                full_name(place),
                record.test or "?",
                outcome_of(record),
                age,
                readable_size(size),
                record.problem,
            )
        )
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
