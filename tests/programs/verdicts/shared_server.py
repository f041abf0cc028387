import unittest

from skyreach_testkit import Sandbox


class Case(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        box = Sandbox().__enter__()
        cls.addClassCleanup(box.__exit__, None, None, None)
        cls.server = box.spawn(["sh", "-c", 'while read name; do seq -f "$name-%g" 60; done'])

    def ask(self, name):
        self.server.send_line(name)
        self.server.expect(f"{name}-60")

    def test_1(self):
        self.ask("earlier")

    def test_2(self):
        self.ask("own")
        self.fail()
