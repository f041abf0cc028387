"""The same tests with pexpect, and without its pause before each send."""

import os
import tempfile
import unittest

import pexpect
from inputs import MENU, WORDS
from pexpect.popen_spawn import PopenSpawn
from turns import timed


class Plain(unittest.TestCase):
    def test_ten_keys(self) -> None:
        import pyte

        screen = pyte.Screen(80, 24)
        stream = pyte.ByteStream(screen)
        menu = pexpect.spawn(MENU[0], MENU[1:], env={**os.environ, "TERM": "linux"})
        menu.delaybeforesend = None

        def expect_screen(text: str) -> None:
            while text not in "\n".join(screen.display):
                stream.feed(menu.read_nonblocking(4096, timeout=60))

        expect_screen("item 19")
        with timed():
            for row in range(1, 11):
                menu.send("j")
                expect_screen(f"> item {row:02}")
        menu.send("q")
        menu.expect(pexpect.EOF)
        menu.close()
        self.assertEqual(menu.exitstatus, 0)

    def test_exchanges(self) -> None:
        with tempfile.TemporaryDirectory() as repo:
            cat = PopenSpawn(["cat"], cwd=repo, encoding="utf-8")
            for word in WORDS:
                cat.sendline(word)
                cat.expect_exact(word)
            cat.sendeof()
            cat.expect(pexpect.EOF)
            self.assertEqual(cat.wait(), 0)
            cat.proc.stdout.close()
