import contextlib
import unittest

from skyreach_testkit import Sandbox


class Shared(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        stack = contextlib.ExitStack()
        cls.addClassCleanup(stack.close)
        cls.box = stack.enter_context(Sandbox())

    def test_a(self):
        self.box.assert_snapshot("a")

    def test_b(self):
        self.box.assert_snapshot("b")
        self.box.assert_snapshot("b again")
