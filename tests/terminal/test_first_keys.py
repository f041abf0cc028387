"""Ink draws its prompt first, and turns to raw mode a moment later."""

from unittest import mock

from skyreach_testkit.terminal import keyboard
from tests.process.running import needs_proc
from tests.support import PYTHON, needs_npm_package, needs_program, node_modules, program
from tests.terminal.support import TerminalCase

INK = program("terminal/ink_input.mjs")

# It is at work, in line mode, until the test has typed.
LATE = program("terminal/late_raw_mode.py")


@needs_proc
class FirstKeys(TerminalCase):
    def setUp(self):
        super().setUp()
        self.enter(mock.patch.object(keyboard, "_LONGEST_REACTION", 1000))  # For a machine under load.

    @needs_program("node")
    @needs_npm_package("ink", "ink-text-input", "react")
    def test_an_ink_prompt_can_be_answered_as_soon_as_it_shows(self):
        (self.project / "node_modules").symlink_to(node_modules())
        process = self.on_terminal("node", self.write("prompt.mjs", INK))
        process.expect("Item?")
        process.send_line("rope")
        self.assertEqual(process.expect_screen("(rope)"), "packed (rope) Item? rope")

    def test_so_can_each_later_prompt(self):
        process = self.on_terminal(PYTHON, "-c", LATE)
        for number in range(2):
            process.expect(f"prompt {number}")
            process.send_line("rope")
            self.box.write(f"typed-{number}", "")
        self.assertEqual(process.wait().text.count(r"[b'rope', b'\r']"), 2)

    def test_what_is_typed_before_any_output_goes_at_once(self):
        process = self.on_terminal("sh", "-c", "while :; do :; done")
        process.send_line("early")
        self.assertEqual(process.expect_screen("early"), "early")
