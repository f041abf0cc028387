import unittest

from tests.programs.runners.shared.server import enter, serve, use


class A(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.box = enter(cls.addClassCleanup, "a")
        cls.server = serve(cls.box)

    def test_1(self):
        self.server.expect("never", timeout=0)

    def test_2(self):
        use(self.box, self.server, "second")
        self.fail()
