"""The manual's table of differences, which is all that these tests excuse."""

import fnmatch
import re
from typing import NamedTuple

from tests.support import CHECKOUT


class Row(NamedTuple):
    variables: list[str]  # Names and globs, which the row writes as literals.
    undo: str


def _read_rows():
    page = (CHECKOUT / "docs/differences.rst").read_text(encoding="utf-8")
    rows = {}
    for text in re.findall(r"(?m)^   \* - (\*\*.*(?:\n     .*)*)", page):
        difference, _reason, undo = text.split("\n     - ")
        title = re.match(r"\*\*(.+?)\.\*\*", difference)[1]
        rows[title] = Row(re.findall(r"``([A-Z][A-Z_]+\*?)``", difference), undo.strip().strip("`"))
    return rows


ROWS = _read_rows()


def is_listed(variable):
    return any(fnmatch.fnmatchcase(variable, name) for row in ROWS.values() for name in row.variables)
