import pathlib

import pytest

pytest_plugins = ["skyreach_testkit.pytest_plugin"]


@pytest.mark.parametrize("case", [str(pathlib.Path(__file__).parent / "cases" / "new")])
def test_it(sandbox, case):
    sandbox.assert_snapshot("text")
