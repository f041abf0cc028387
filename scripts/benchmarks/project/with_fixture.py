"""The tests that use the fixture."""

from inputs import report
from turns import SIZE

pytest_plugins = ["skyreach_testkit.pytest_plugin"]
REPORT = report(SIZE)


def test_true(sandbox, repeat):
    sandbox.run(["true"], check=True)


def test_snapshot(sandbox, repeat):
    sandbox.assert_snapshot(REPORT)
