import unittest

from skyreach_testkit import Sandbox
from tests.programs.runners.shared.server import serve, use


class A(unittest.TestCase):
    def test_passes(self):
        self.enterContext(Sandbox("passes"))

    def test_fails(self):
        box = self.enterContext(Sandbox("fails"))
        use(box, serve(box), "word")
        self.fail("in the body")
