"""``expect_screen`` returns a frame that the program has finished."""

import math
import platform
import random
import socket
import threading
import time
import unittest
from unittest import mock

from skyreach_testkit.process import settling
from skyreach_testkit.terminal import emulator
from tests.process.running import BARE_PYTHON, needs_proc
from tests.support import program
from tests.terminal.support import TerminalCase, drawn

BEGIN = "\x1b[?2026h"
END = "\x1b[?2026l"
WORK = "sum(range(5_000_000))"


@needs_proc
class FinishedFrame(TerminalCase):
    def after(self, code):
        self.enter(mock.patch.object(settling, "_PATIENCE", 60))  # For a machine under load.
        process = self.running(f"print('ready'); input(); print('\\033[H\\033[2JMenu'); {code}; input()")
        process.send_line("")
        return process

    def test_the_rest_of_the_frame_is_there(self):
        process = self.after(f"{WORK}; print('one'); {WORK}; print('two')")
        self.assertEqual(process.expect_screen("Menu"), "Menu\none\ntwo")

    def test_short_pauses_do_not_end_it(self):
        self.enter(mock.patch.object(settling, "_SILENCE_AFTER_FRAME", 0.5))
        process = self.after("import time; time.sleep(0.02); print('one')")
        self.assertEqual(process.expect_screen("Menu"), "Menu\none")

    def test_a_later_screen_that_does_not_match_is_not_returned(self):
        wait = "import os\nwhile not os.path.exists('go'): pass\n"
        process = self.after(f"exec({wait!r}); print('\\033[H\\033[2JGone')")

        def is_menu(screen):
            if screen == "Gone":
                raise ValueError
            return screen == "Menu" and self.box.write("go", "")

        self.assertEqual(process.expect_screen(is_menu), "Menu")

    def test_an_animation_does_not_hold_it_up_for_good(self):
        process = self.running("print('ready')\nwhile True: print(end='\\rMenu', flush=True)")
        self.assertIn("Menu", process.expect_screen("Menu", timeout=None))


@needs_proc
@unittest.skipUnless(platform.machine() in ("x86_64", "aarch64"), "needs known system calls")
class ProgramThatAwaitsInput(TerminalCase):
    """Here no silence is long enough to end a frame, so the kit has to know that it has ended."""

    def setUp(self):
        super().setUp()
        self.enter(mock.patch.multiple(settling, _PATIENCE=30, _SILENCE_AFTER_FRAME=30))

    def test_its_screen_is_returned_at_once(self):
        self.enter(mock.patch.object(settling, "_seems_idle", return_value=False))
        self.enter(mock.patch.object(settling, "_PATIENCE", math.inf))
        for wait in (
            "input()",
            "select.select([0], [], [])",
            "select.poll().poll()",
            "select.epoll().poll()",
        ):
            with self.subTest(wait):
                code = f"import select, signal; signal.alarm(30); print('ready'); {wait}"
                process = self.on_terminal("sh", "-c", '"$@"; exit', "sh", *BARE_PYTHON, "-c", code)
                self.assertEqual(process.expect_screen("ready", None), "ready")
                self.assertIsNone(process.poll())

    def test_no_other_wait_passes_for_that(self):
        self.box.stub("slow").on(handler=lambda call: time.sleep(0.2))
        server = self.enter(socket.socket(socket.AF_UNIX))
        server.settimeout(60)
        server.bind(str(self.tmp / "socket"))
        server.listen()
        ways = ["sleep", "select", "poll", "epoll", "lock", "child", "detached child", "stub", "alarm"]
        for way in [*ways, "thread", "timed read", "server"]:
            with self.subTest(way):
                code = program("terminal/pauses_in_frame.py")
                process = self.on_terminal(*BARE_PYTHON, "-c", code, way, self.tmp / "socket")
                if way == "server":
                    threading.Timer(0.2, server.accept()[0].close).start()
                self.assertEqual(process.expect_screen("top"), "top\nbottom")


class SynchronizedFrame(TerminalCase):
    def test_nothing_of_it_shows_until_it_ends(self):
        self.enter(mock.patch.object(emulator, "_LONGEST_FRAME", 60))
        for chooser in (None, random.Random(0)):
            terminal = drawn(f"{BEGIN}\x1b[1mone{END}{BEGIN}\rtwo{BEGIN}", chooser=chooser)
            self.assertEqual(
                (terminal.picture().text(), terminal.picture().text(styled=True)), ("one", "[bold]one[/]")
            )
            self.assertEqual(terminal.feed(b"\x1b[?2026$p\x1b[6n"), b"\x1b[?2026;1$y\x1b[1;4R")
            self.assertEqual(terminal.feed(f"!{END}\x1b[?2026$p".encode()), b"\x1b[?2026;2$y")
            self.assertEqual(terminal.picture().text(), "two!")

    def test_a_pause_in_it_gives_no_half_screen(self):
        self.enter(mock.patch.object(emulator, "_LONGEST_FRAME", 60))
        process = self.on_terminal("sh", "-c", f"printf '{BEGIN}top\n'; sleep 0.3; printf 'bottom{END}'; cat")
        self.assertEqual(process.expect_screen("top"), "top\nbottom")

    def test_one_that_never_ends_shows_after_a_time_or_at_the_exit(self):
        self.assertEqual(self.showing(f"{BEGIN}half").expect_screen("half"), "half")
        self.enter(mock.patch.object(emulator, "_LONGEST_FRAME", 600))
        self.assertEqual(self.on_terminal("printf", f"{BEGIN}half").expect_screen("half"), "half")


class Emoji(unittest.TestCase):
    def test_a_variation_selector_gives_a_character_two_cells(self):
        output = "⚠\ufe0f errors: 12 left\x1b[1;12H34"
        terminal = drawn("")
        for byte in output.encode():
            terminal.feed(bytes([byte]))
        for each in (drawn(output), terminal):
            self.assertEqual(each.picture().text(), "⚠\ufe0f errors: 34 left")

    def test_but_never_more(self):
        for text in ("⭐\ufe0f", "⚠\ufe0f\ufe0f", "1\ufe0f\u20e3"):
            self.assertEqual(drawn(f"{text}ab\x1b[3Gx").picture().text(), f"{text}xb")

    def test_at_the_edges_and_with_a_style(self):
        self.assertEqual(drawn("\ufe0fab⚠\ufe0fc", (3, 2)).picture().text(), "ab⚠\ufe0f\nc")
        self.assertEqual(drawn("ab\r\x1b[4h⚠\ufe0f").picture().text(), "⚠\ufe0fab")
        self.assertEqual(drawn("\x1b[31m⚠\ufe0f\x1b[mx").picture().text(styled=True), "[red]⚠\ufe0f[/]x")
