import pytest


@pytest.fixture
def with_teardown(sandbox):
    yield


def test_never_enters(sandbox, with_teardown, subtests):
    with subtests.test():
        pytest.skip("no reason")
    sandbox.assert_changes()


def test_skips_after_all(sandbox, with_teardown, subtests):
    with subtests.test():
        pass
    sandbox.assert_changes()
    pytest.skip("no reason")
