"""``expect_screen`` returns a frame that the program has finished."""

import unittest
from unittest import mock

from skyreach_testkit.process import waiting
from tests.process.running import needs_proc
from tests.terminal.support import TerminalCase, drawn

WORK = "sum(range(5_000_000))"


@needs_proc
class FinishedFrame(TerminalCase):
    def after(self, code):
        self.enter(mock.patch.object(waiting, "_PATIENCE", 60))  # For a machine under load.
        process = self.running(f"print('ready'); input(); print('\\033[H\\033[2JMenu'); {code}; input()")
        process.send_line("")
        return process

    def test_the_rest_of_the_frame_is_there(self):
        process = self.after(f"{WORK}; print('one'); {WORK}; print('two')")
        self.assertEqual(process.expect_screen("Menu"), "Menu\none\ntwo")

    def test_short_pauses_do_not_end_it(self):
        self.enter(mock.patch.object(waiting, "_SILENCE_AFTER_FRAME", 0.5))
        process = self.after("import time; time.sleep(0.02); print('one')")
        self.assertEqual(process.expect_screen("Menu"), "Menu\none")

    def test_a_later_screen_that_does_not_match_is_not_returned(self):
        process = self.after(f"input(); {WORK}; print('\\033[H\\033[2JGone')")
        process.expect("Menu")

        def is_menu(screen):
            if screen == "Gone":
                raise ValueError
            process.send_line("")
            return True

        self.assertEqual(process.expect_screen(is_menu), "Menu")

    def test_an_animation_does_not_hold_it_up_for_good(self):
        process = self.running("print('ready')\nwhile True: print(end='\\rMenu', flush=True)")
        self.assertIn("Menu", process.expect_screen("Menu", timeout=None))


class Emoji(unittest.TestCase):
    def test_a_variation_selector_gives_a_character_two_cells(self):
        output = "⚠\ufe0f errors: 12 left\x1b[1;12H34"
        emulator = drawn("")
        for byte in output.encode():
            emulator.feed(bytes([byte]))
        for each in (drawn(output), emulator):
            self.assertEqual(each.visible(), "⚠\ufe0f errors: 34 left")

    def test_but_never_more(self):
        for text in ("⭐\ufe0f", "⚠\ufe0f\ufe0f", "1\ufe0f\u20e3"):
            self.assertEqual(drawn(f"{text}ab\x1b[3Gx").visible(), f"{text}xb")

    def test_at_the_edges_and_with_a_style(self):
        self.assertEqual(drawn("\ufe0fab⚠\ufe0fc", (3, 2)).visible(), "ab⚠\ufe0f\nc")
        self.assertEqual(drawn("ab\r\x1b[4h⚠\ufe0f").visible(), "⚠\ufe0fab")
        self.assertEqual(drawn("\x1b[31m⚠\ufe0f\x1b[mx").visible_markup(), "[red]⚠\ufe0f[/]x")
