"""``expect_screen`` judges the screen with which the program answers its input, and not an earlier one."""

import signal
from unittest import mock

from skyreach_testkit import CommandTimeout, Lacks
from skyreach_testkit.process import settling
from skyreach_testkit.terminal import keyboard
from tests.process.running import needs_proc
from tests.support import PYTHON, needs_module, program
from tests.terminal.support import TerminalCase

WAYS = ("at once", "working", "sleeping")


@needs_proc
@needs_module("_curses")
class Answers(TerminalCase):
    def menu(self, way):
        process = self.on_terminal(PYTHON, "-c", program("terminal/slow_menu.py"), way)
        process.expect_screen("swamp")
        return process

    def patient(self):
        """For a machine under load."""
        self.enter(mock.patch.multiple(keyboard, _LONGEST_REACTION=30, _TIME_TO_RESPOND=30))

    def assertNever(self, process, wanted):
        self.assertRaises(CommandTimeout, process.expect_screen, wanted, 0)

    def test_the_screen_from_before_a_key_is_no_match(self):
        self.patient()
        for way in WAYS:
            with self.subTest(way):
                menu = self.menu(way)
                for old in ("> forest", lambda screen: "> swamp" in screen, "> hills"):
                    menu.press("Up")
                    self.assertNever(menu, old)
                self.assertIn("> forest", menu.screen)

    def test_nor_is_one_between_two_keys(self):
        self.patient()
        for way in WAYS:
            with self.subTest(way):
                menu = self.menu(way)
                menu.press("Down", "Down")
                self.assertNever(menu, "> hills")
                menu.press("Up")
                menu.press("Up")
                self.assertNever(menu, "> hills")
                menu.expect_screen("> forest")

    def test_output_that_does_not_show_is_no_answer_while_the_program_sleeps(self):
        self.patient()
        answer = r"os.write(1, b'\33[?25l'); time.sleep(0.3); os.write(1, b'\33[2J'); os.read(0, 1)"
        process = self.running(
            f"import os, time, tty; tty.setraw(0); print('ready'); os.read(0, 1); {answer}"
        )
        process.press("a")
        self.assertNever(process, "ready")

    def test_text_that_stays_is_returned_with_the_answer_however_short_the_timeout(self):
        self.patient()
        for way in WAYS:
            with self.subTest(way):
                menu = self.menu(way)
                menu.press("Down")
                self.assertEqual(menu.expect_screen("swamp", 0), "  forest\n> hills\n  swamp")

    def test_a_key_that_changes_nothing_leaves_the_screen_a_match(self):
        menu = self.menu("at once")
        menu.press("x")
        menu.expect_screen("> forest", 0)

    def test_a_message_that_shows_for_a_moment_is_found(self):
        for way in ("working", "sleeping"):
            with self.subTest(way):
                menu = self.menu(way)
                menu.press("s")
                self.assertIn("Saved", menu.expect_screen("Saved", 10))

    def test_the_echo_of_a_line_is_no_answer(self):
        self.patient()
        process = self.running(
            "import time; print('ready'); input(); time.sleep(0.3); print('\\033c'); input()"
        )
        process.send_line("go")
        self.assertNever(process, "ready")

    def test_a_screen_that_is_not_drawn_yet_does_not_pass_for_one_that_lacks_a_text(self):
        self.patient()
        self.enter(mock.patch.object(settling, "_SILENCE_AFTER_FRAME", 30))
        self.enter(mock.patch.object(settling, "_PATIENCE", 30))
        script = r"sleep 0.1; echo item; read x; printf '\033[2J'; sleep 0.2; echo item; read x; echo gone"
        process = self.on_terminal("sh", "-c", script)
        self.assertNever(process, Lacks("item"))
        process.send_line("")
        self.assertRaises(CommandTimeout, process.expect_screen, Lacks("item"), 1)

    def test_a_signal_and_a_resize_are_answered_too(self):
        self.patient()
        redraw = r'sleep 0.2; printf "\033c"; stty size'
        script = f"trap '{redraw}' USR1 WINCH; echo ready; while :; do read x; done"
        process = self.on_terminal("sh", "-c", script)
        process.expect_screen("ready")
        process.send_signal(signal.SIGUSR1)
        self.assertNever(process, "ready")
        process.resize(30, 9)
        self.assertNever(process, "24 80")
        process.expect_screen("9 30")

    def test_a_program_that_exits_on_the_key_has_left_its_screen(self):
        self.patient()
        menu = self.menu("at once")
        menu.press("Ctrl-C")
        self.assertRaisesRegex(AssertionError, "exited while", menu.expect_screen, "> forest")
        self.assertNotEqual(menu.wait().exit_code, 0)

    def test_a_program_that_reads_nothing_is_looked_at_in_the_end(self):
        process = self.running("import time, tty; tty.setcbreak(0); print('ready'); time.sleep(100)")
        process.press("a", "b")
        self.assertEqual(process.expect_screen("ready", 0), "ready")

    def test_one_that_reads_too_slowly_runs_out_of_time(self):
        self.enter(mock.patch.object(settling, "_TYPING_PATIENCE", 0.1))
        menu = self.menu("sleeping")
        menu.press(*["Down"] * 9)
        self.assertRaisesRegex(CommandTimeout, "the program to read its keys", menu.expect_screen, "swamp", 0)
