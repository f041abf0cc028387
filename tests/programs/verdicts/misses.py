import pytest

from skyreach_testkit import SandboxTestCase

pytestmark = pytest.mark.flaky(max_runs=2)


def miss(sandbox):
    sandbox.stub("tool")
    sandbox.run(["sh", "-c", "tool; true"])


def test_misses(sandbox):
    miss(sandbox)


def test_misses_and_skips(sandbox):
    miss(sandbox)
    pytest.skip("no reason")


def test_never_enters(sandbox):
    sandbox.assert_changes()


def test_misses_once(sandbox, runs=[]):
    runs.append(1)
    if len(runs) == 1:
        miss(sandbox)


def test_is_careful(sandbox):
    pass


class Mixin(SandboxTestCase):
    def test_mixin_misses(self):
        miss(self.sandbox)
