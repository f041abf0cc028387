import unittest

from skyreach_testkit import Sandbox, SandboxTestCase
from tests.programs.runners.shared.server import enter, serve, use


class Shared:
    @classmethod
    def setUpClass(cls):
        cls.box = enter(cls.addClassCleanup, cls.__name__)
        cls.server = serve(cls.box)


class Failing(Shared):
    def test_1(self):
        use(self.box, self.server, "earlier")

    def test_2(self):
        use(self.box, self.server, type(self).__name__)
        self.fail("in the body")

    def test_3(self):
        use(self.box, self.server, "later")


class Plain(Failing, unittest.TestCase):
    pass


class Mixin(Failing, SandboxTestCase):
    pass


class Quiet(Shared, unittest.TestCase):
    def test_skips(self):
        self.skipTest("no reason")

    @unittest.expectedFailure
    def test_expected(self):
        enter(self.addCleanup, "expected")
        self.fail()


class Broken(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        enter(cls.addClassCleanup, "broken").run(["echo", "could not start"])
        raise KeyError("in setUpClass")

    def test_never(self):
        pass


class Single(unittest.TestCase):
    def test_cleanup(self):
        enter(self.addCleanup, "cleanup").run(["echo", "in-cleanup"])
        self.fail()

    def test_passes(self):
        enter(self.addCleanup, "passes")

    def test_subtest(self):
        with Sandbox("subtest") as box, self.subTest():
            box.run(["echo", "in-subtest"])
            self.fail()
        with Sandbox("afterwards"):
            pass
