import pytest

from tests.programs.runners.reported_cases import run


def test_fixture(sandbox):
    run(sandbox)
    assert False


def test_missed_stub(sandbox):
    run(sandbox)
    sandbox.stub("tool")
    sandbox.run(["sh", "-c", "tool; true"])


@pytest.fixture
def breaks(sandbox):
    yield
    run(sandbox)
    assert False


def test_teardown(breaks):
    pass
