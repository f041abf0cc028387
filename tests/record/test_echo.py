"""``SKYREACH_ECHO=1`` shows commands while they run."""

import contextlib
import io
import os
import re
import sys

from tests.support import ScratchCase


class Echo(ScratchCase):
    def setUp(self):
        super().setUp()
        os.environ["SKYREACH_ECHO"] = "1"
        self.said = self.enter(contextlib.redirect_stderr(io.StringIO()))
        self.box = self.sandbox(init_git=True)

    def echoed(self):
        return re.sub(r" after [\d.]+ s", "", self.said.getvalue())

    def test_a_command_its_output_and_its_end(self):
        self.box.git("status")
        result = self.box.run(["sh", "-c", r"printf '\33[2J'; exit 3"])
        self.assertEqual((result.returncode, result.stdout), (3, "\x1b[2J"))
        command = str(result).partition("\n")[0].removeprefix("$ ")
        self.assertEqual(self.echoed(), f"$ {command}\n[stdout] {command}\n\\x1b[2J\n[exit 3] {command}\n")

    def test_a_prompt_shows_while_the_program_waits(self):
        for tty in (False, True):
            with (
                self.subTest(tty=tty),
                self.box.spawn(["sh", "-c", "printf Na''me:; read x"], tty=tty) as shell,
            ):
                shell.wait_until(lambda: self.echoed().endswith("Name:"), timeout=30)
            self.assertRegex(self.echoed(), r"Name:\n\[ended by the test\] sh [^\n]*\n$")

    def test_a_secret_that_comes_in_two_pieces_is_hidden(self):
        token = "hunter" + "2-and-more"
        code = "import os; t = os.environ['TOKEN']; input('is ' + t[:8]); print(t[8:], 'hun')"
        with self.box.spawn([sys.executable, "-c", code, token], env={"TOKEN": token}) as program:
            program.expect(token[:8])
            program.send_line("")
            self.box.assert_exit(program.wait())
        self.assertIn("\nis [$TOKEN] hun\n", self.echoed())
        self.assertNotIn("hunter", self.echoed())

    def test_a_transcript_shows_each_command_in_turn(self):
        self.box.assert_transcript(
            self.write("a.t", "Text\n  $ printf one\n  one (no-eol)\n  $ false\n  [1]\n")
        )
        self.assertEqual(
            self.echoed(),
            "$ printf one\n[stdout] printf one\none\n[exit 0] printf one\n$ false\n[exit 1] false\n",
        )

    def test_it_is_off_by_default_and_a_bad_value_is_refused(self):
        os.environ["SKYREACH_ECHO"] = "0"
        self.box.run(["echo", "text"], check=True)
        del os.environ["SKYREACH_ECHO"]
        self.box.run(["echo", "text"], check=True)
        self.assertEqual(self.echoed(), "")
        os.environ["SKYREACH_ECHO"] = "loud"
        with self.assertRaisesRegex(ValueError, "SKYREACH_ECHO='loud' is not valid"):
            self.box.run(["true"])
