import unittest

import pytest

from skyreach_testkit import Sandbox
from tests.programs.runners.shared.server import enter, serve, use


@pytest.fixture(scope="module")
def shared(request):
    with Sandbox("module") as box:
        yield box, serve(box)


@pytest.fixture
def own(request):
    with Sandbox(request.node.name) as box:
        yield box


@pytest.fixture
def breaks(own):
    yield
    own.run(["echo", "in-teardown"])
    assert False


def test_first(shared, own):
    use(*shared, "earlier")


def test_fails(shared):
    use(*shared, "failing")
    assert False


@pytest.mark.xfail
def test_expected(own):
    assert False


def test_skips(own):
    pytest.skip()


def test_teardown(breaks):
    pass


class Marked(unittest.TestCase):
    @pytest.mark.xfail
    def test_it(self):
        enter(self.addCleanup, "marked")
        self.fail()
