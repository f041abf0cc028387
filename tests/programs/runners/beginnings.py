import os
import unittest
from unittest import mock

import pytest

from skyreach_testkit import Sandbox, SandboxTestCase
from skyreach_testkit.session.running import running_test


def set_before_the_test():
    return sorted(name for name in running_test().environ_at_start if name.startswith("BY_"))


@pytest.fixture(scope="module", autouse=True)
def early():
    os.environ["BY_MODULE"] = "1"


@pytest.fixture(scope="session")
def lazy():
    os.environ["BY_LAZY"] = "1"


@pytest.fixture(autouse=True)
def own(monkeypatch):
    monkeypatch.setenv("BY_OWN", "1")


def test_block():
    with Sandbox():
        assert set_before_the_test() == ["BY_MODULE"]


class Mixin(SandboxTestCase):
    @classmethod
    def setUpClass(cls):
        patch = mock.patch.dict(os.environ, BY_CLASS="1")
        patch.start()
        cls.addClassCleanup(patch.stop)

    def setUp(self):
        os.environ["BY_SETUP"] = "1"
        super().setUp()

    def test_it(self):
        self.assertEqual({*set_before_the_test()} - {"BY_MODULE"}, {"BY_CLASS"})


def test_lazy(sandbox, request):
    request.getfixturevalue("lazy")
    assert set_before_the_test() == ["BY_LAZY", "BY_MODULE"]


class Slots:
    __slots__ = ("heard",)

    def startTest(self, *_):
        self.heard = []

    def addFailure(self, *_):
        self.heard.append("failure")

    stopTest = addSuccess = addDuration = lambda *_: None


class WithSlots(unittest.TestCase):
    def test_a_result_with_slots_hears_of_a_missed_stub(self):
        class Inner(SandboxTestCase):
            def runTest(self):
                self.stub("tool")
                self.run_command(["sh", "-c", "tool; true"])

        self.assertEqual(Inner().run(Slots()).heard, ["failure"])
