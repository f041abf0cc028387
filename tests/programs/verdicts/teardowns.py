import pytest

from skyreach_testkit import SandboxTestCase

pytestmark = pytest.mark.sandbox(strict=True)


@pytest.fixture
def looks_later(sandbox):
    results = []
    yield results
    assert all(result.exit_code for result in results)


@pytest.fixture
def finalizes(sandbox, request):
    return lambda result: request.addfinalizer(lambda: result.exit_code)


def test_fixture_looks(sandbox, looks_later):
    looks_later.append(sandbox.run(["false"]))


def test_finalizer_looks(sandbox, finalizes):
    finalizes(sandbox.run(["false"]))


def test_own_finalizer_looks(sandbox, request):
    result = sandbox.run(["false"])
    request.addfinalizer(lambda: result.exit_code)


class TestClass:
    def teardown_method(self):
        self.result.exit_code

    def test_teardown_looks(self, sandbox):
        self.result = sandbox.run(["false"])


def test_nobody_looks(sandbox, looks_later):
    sandbox.run(["false"])


def test_with_pytests_fixtures(sandbox, monkeypatch, capsys):
    sandbox.run(["false"])


def test_fails_by_itself(sandbox, looks_later):
    sandbox.run(["false"])
    assert 0, "its own"


def test_skips(sandbox):
    sandbox.run(["false"])
    pytest.skip("no reason")


def test_subtest_fails(sandbox, subtests):
    sandbox.run(["false", "hidden by its own failure"])
    with subtests.test():
        assert 0


class Mixin(SandboxTestCase):
    strict_sandbox = True

    def test_mixins_subtest_fails(self):
        self.run_command(["false", "hidden by its own failure"])
        with self.subTest():
            self.fail()


@pytest.mark.xfail
def test_under_xfail(sandbox):
    sandbox.run(["false"])
