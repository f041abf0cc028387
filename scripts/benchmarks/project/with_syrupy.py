"""A snapshot test with syrupy."""

from inputs import report
from turns import SIZE

REPORT = report(SIZE)


def test_snapshot(snapshot, repeat):
    assert snapshot == REPORT
