import unittest

from skyreach_testkit import Sandbox, SandboxTestCase

PRINTS = ["sh", "-c", "echo $((6 * 7)) printed"]


class Own(SandboxTestCase):
    def test_fails(self):
        self.run_command(PRINTS)
        self.fail()

    def test_passes(self):
        self.run_command(PRINTS)


class Shared(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.box = Sandbox().__enter__()

    @classmethod
    def tearDownClass(cls):
        cls.box.__exit__(None, None, None)

    def test_errs(self):
        self.box.run(PRINTS)
        raise KeyError("in the body")
