import unittest

from tests.programs.runners.shared.server import enter


class A(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.box = enter(cls.addClassCleanup, "a")
        cls.server = cls.box.spawn(["sh", "-c", "read line; echo last-$line; exit 3"])
        # Once more than a pipe's worth has gone through, what came before has been read.
        cls.box.run(["sh", "-c", "mkfifo f; (cat f; seq 50000 >&2; : >f; sleep 600) &"])

    def test_1(self):
        for _ in range(25):
            self.box.run(["true"])

    def test_2(self):
        (self.box.path / "f").write_text("from the daemon")
        (self.box.path / "f").read_text()
        self.server.send_line("words")
        self.assertEqual(self.server.wait().exit_code, 0)
