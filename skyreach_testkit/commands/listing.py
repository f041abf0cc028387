"""``list``: a line for each kept sandbox."""

import argparse
import json

from ..record.reader import read_record
from ..text.display import one_line
from .common import base_of, full_name, readable_age, readable_size
from .kept import age_in_seconds, kept_places, size_in_bytes


def run(options: argparse.Namespace) -> int:
    base = base_of(options)
    found = [
        (place, read_record(place), size_in_bytes(place.repo, place.companion)) for place in kept_places(base)
    ]
    if options.json:
        items = [
            {
                "name": full_name(place),
                "path": place.repo,
                "test": record.test or None,
                "outcome": record.outcome,
                "age_seconds": round(age_in_seconds(place), 3),
                "size_bytes": size,
                "problem": record.problem or None,
            }
            for place, record, size in found
        ]
        print(json.dumps(items, indent=2))
        return 0
    if not found:
        print(f"No kept sandboxes in {one_line(base)}")
        return 0
    rows = [("NAME", "TEST", "OUTCOME", "AGE", "SIZE", "")]
    for place, record, size in found:
        age = readable_age(age_in_seconds(place))
        rows.append(
            (full_name(place), record.test or "?", record.outcome, age, readable_size(size), record.problem)
        )
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
    return 0
