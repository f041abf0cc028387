import pytest

from skyreach_testkit import SandboxTestCase
from tests.programs.runners.outcomes import Body


class Pytest(SandboxTestCase):
    def test_pytest_skips(self):
        pytest.skip("no reason")

    def test_pytest_xfails(self):
        pytest.xfail("no reason")

    def test_twice(self):
        self.addCleanup(self.fail, "in a cleanup")
        self.fail("in the body")

    @pytest.fixture(autouse=True)
    def fails_again(self):
        yield
        assert "twice_with_a_fixture" not in self.id()

    def test_twice_with_a_fixture(self):
        self.fail("in the body")

    def test_with_subtest(self):
        with self.subTest():
            self.fail("in a subtest")
        self.fail("in the body")

    def test_xskips_with_a_missed_stub(self):
        Body.test_stub_is_missed(self)
        self.skipTest("no reason")

    def test_yet_a_stub_is_missed_in_teardown(self):
        self.misses = True

    def tearDown(self):
        if hasattr(self, "misses"):
            Body.test_stub_is_missed(self)
