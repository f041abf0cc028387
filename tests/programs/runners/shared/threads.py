import threading
import unittest

from tests.programs.runners.shared.server import enter

both = threading.Barrier(2, timeout=60)


class Base:
    @classmethod
    def setUpClass(cls):
        enter(cls.addClassCleanup, cls.__name__)
        cls.addClassCleanup(both.wait)

    def test_it(self):
        enter(self.addCleanup, f"own {type(self).__name__}")
        self.addCleanup(both.wait)
        both.wait()
        self.assertIsInstance(self, Good)


class Good(Base, unittest.TestCase):
    pass


class Bad(Base, unittest.TestCase):
    pass
