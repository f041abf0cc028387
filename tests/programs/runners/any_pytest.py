import pytest

pytest_plugins = ["skyreach_testkit.pytest_plugin"]
pytestmark = pytest.mark.sandbox(strict=True)


@pytest.fixture
def has_request(sandbox, request):
    pass


@pytest.fixture
def checked_later(sandbox, request):
    results = []
    request.addfinalizer(lambda: sandbox.assert_exit(results[0], 1))
    return results


def test_plain(sandbox):
    sandbox.run(["false"])


def test_request(sandbox, request):
    sandbox.run(["false"])


def test_fixture(sandbox, has_request):
    sandbox.run(["false"])


def test_finalizer(sandbox, request):
    result = sandbox.run(["false"])
    request.addfinalizer(lambda: sandbox.assert_exit(result, 1))


def test_later(sandbox, checked_later):
    checked_later.append(sandbox.run(["false"]))
