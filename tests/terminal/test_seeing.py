"""``screen``, ``expect_screen``, ``text``, and what a failure shows of them."""

import pickle
import re
import warnings

from skyreach_testkit import CommandTimeout, Contains, OutputLimitExceeded, SandboxWarning
from tests.support import program
from tests.terminal.support import TerminalCase

FAILING_SUITE = program("terminal/failing_suite.py")


def body(result):
    return str(result).split("\n", 1)[1].rsplit("\n", 1)[0]


class ExpectingAScreen(TerminalCase):
    def test_it_takes_text_a_pattern_or_a_predicate_and_returns_the_screen(self):
        process = self.showing("\nold text\rnew  \x1b[K\x1b[4;3Hend")
        for wanted in ("end", "new\n\n  end", re.compile(r"^ +end$", re.M), lambda screen: "end" in screen):
            self.assertEqual(process.expect_screen(wanted), "\nnew\n\n  end")
        self.assertEqual(process.screen, "\nnew\n\n  end")
        self.assertRaises(CommandTimeout, process.expect_screen, "old", 0)

    def test_a_blank_screen_can_be_what_is_wanted(self):
        self.assertEqual(self.showing("").expect_screen(lambda screen: not screen), "")

    def test_spaces_at_the_end_match_blanks_and_nothing_else(self):
        process = self.showing("a:b\nname:\x1b[C")
        for wanted in ("name: ", "a:b  \nname: ", "name:\n"):
            process.expect_screen(wanted)
        for wanted in ("a: ", "a:\n", "nam "):
            self.assertRaises(CommandTimeout, process.expect_screen, wanted, 0)

    def test_a_timeout_shows_the_screen_and_leaves_the_program_running(self):
        process = self.showing("gone\n1\n2\n\x1b[4Ghere", size=(10, 3))
        process.expect("here")
        with self.assertRaises(CommandTimeout) as caught:
            process.expect_screen("absent", 0.01)
        self.assertRegex(
            str(caught.exception), r"(?s)for 'absent' on the screen.*\[screen\]\n1\n2\n   here\n\[still"
        )
        process.send("!")
        process.expect_screen("here!")

    def test_an_early_exit_shows_the_screen(self):
        process = self.on_terminal("seq", "5", size=(10, 3))
        with self.assertRaisesRegex(
            AssertionError, r"(?s)exited .* '1' on the screen.*\[screen\]\n4\n5\n\[exit"
        ):
            process.wait()
            process.expect_screen("1")
        self.assertEqual(process.expect_screen("5"), "4\n5")

    def test_text_that_is_missed_because_it_wraps_is_explained(self):
        process = self.showing("a long line", size=(8, 3))
        process.expect_screen("a long l\nine")
        self.assertRaisesRegex(CommandTimeout, "wraps.*more columns", process.expect_screen, "long line", 0)

    def test_so_is_text_that_has_scrolled_off(self):
        process = self.on_terminal("sh", "-c", "seq 100; cat", size=(8, 3))
        process.expect("100")
        for wanted in ("50", re.compile("5[05]"), Contains("50", "100")):
            self.assertRaisesRegex(
                CommandTimeout, "scrolled off.*with expect", process.expect_screen, wanted, 0
            )
        with self.assertRaises(CommandTimeout) as caught:
            process.expect_screen("101", 0)
        self.assertNotIn("scrolled", str(caught.exception))

    def test_an_error_in_the_predicate_and_a_flood_are_raised(self):
        self.assertRaises(ZeroDivisionError, self.showing("").expect_screen, lambda screen: 1 / 0)
        self.assertRaises(OutputLimitExceeded, self.on_terminal("yes", max_output=99).expect_screen, "n")

    def test_a_predicate_may_assert_and_index_while_the_screen_is_not_there_yet(self):
        process = self.on_terminal("sh", "-c", "read a; echo first; read b; echo second; cat")
        errors = []

        def has_second(screen):
            try:
                self.assertEqual(screen.split("\n")[1], "first")
                self.assertIn("second", screen)
            except (IndexError, AssertionError) as error:
                if type(error) not in errors:
                    errors.append(type(error))
                    process.press("Enter")
                raise
            return True

        self.assertEqual(process.expect_screen(has_second), "\nfirst\n\nsecond")
        self.assertEqual(errors, [IndexError, AssertionError])

    def test_a_wait_that_fails_shows_the_predicates_last_error(self):
        process = self.showing("one")
        process.expect("one")
        with self.assertRaisesRegex(
            CommandTimeout, "last raised AssertionError: 'two' not found in 'one'"
        ) as got:
            process.expect_screen(lambda screen: self.assertIn("two", screen), 0)
        self.assertIsInstance(got.exception.__cause__, AssertionError)
        self.assertEqual(str(pickle.loads(pickle.dumps(got.exception))), str(got.exception))
        process.close_stdin()
        with self.assertRaisesRegex(AssertionError, "exited while .*\nIt last raised IndexError"):
            process.expect_screen(lambda screen: screen[9])

    def test_a_predicate_that_only_asserts_never_passes_and_is_told_to_return_true(self):
        process = self.showing("one")
        process.expect("one")
        with self.assertRaisesRegex(CommandTimeout, "returned None.*return True"):
            process.expect_screen(lambda screen: self.assertIn("one", screen), 0)
        with self.assertRaises(CommandTimeout) as caught:
            process.expect_screen(lambda screen: False, 0)
        self.assertNotIn("None", str(caught.exception))

    def test_a_predicate_that_did_no_work_is_refused_at_once(self):
        async def is_there(screen):
            return False

        process = self.showing("")
        self.assertRaisesRegex(TypeError, "is async", process.expect_screen, is_there)
        self.assertRaisesRegex(TypeError, "all\\(", process.expect_screen, lambda s: (c in s for c in "ab"))

    def test_text_that_any_screen_holds_is_warned_of(self):
        process = self.showing("")
        for wanted in ("", "  ", "\n", re.compile("")):
            with self.assertWarnsRegex(SandboxWarning, "waits for nothing.*not screen") as caught:
                process.expect_screen(wanted)
            self.assertEqual(caught.filename, __file__)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            process.expect_screen(re.compile(r"\A\Z"))

    def test_misuse_is_explained(self):
        for wanted in (b"x", re.compile(b"x"), ["x"]):
            self.assertRaisesRegex(TypeError, "takes text", self.showing("").expect_screen, wanted)
        piped = self.enter(self.box.spawn(["cat"]))
        for use in (lambda: piped.screen, lambda: piped.expect_screen("x"), lambda: piped.press("Up")):
            self.assertRaisesRegex(ValueError, "needs a terminal.*tty=True", use)


class Afterwards(TerminalCase):
    def printed(self, output, size=(6, 3)):
        self.box.write("output", output)
        return self.box.run(["cat", "output"], tty=True, size=size)

    def test_text_is_the_scrollback_and_the_screen_with_wrapped_rows_joined(self):
        for same in (
            "",
            "a",
            "a\n",
            "\na\n\n\n\n\nb\n\n",
            "123456\nb\n",
            "one   two three " * 9 + "漢字" * 9,
        ):
            self.assertEqual(self.printed(same).text, same)
        for output, text in {
            "10%\r100%  \n": "100%\n",
            "a\n\x1b[?1049h1\n2\n3\n4\n5\x1b[?1049lb": "a\nb",
            "1\n2\n3\n4\x1b[H\x1b[2J\x1b[3Jnew": "new",
            "\n\n1234567\x1b[A\x1b[3G\x1b[J\r\nb": "\n\n12\nb",
            "123456\x1b[K7": "1234567",
            "1234567\r\x1b[Knew": "123456\nnew",
            "x" * 19 + "\x1b[H\x1b[Jnew": "xxxxxx\nnew",
        }.items():
            self.assertEqual(self.printed(output).text, text)

    def test_without_a_terminal_text_is_stdout(self):
        self.assertEqual(self.box.run(["printf", r"a\r\033[mb "]).text, "a\r\x1b[mb ")

    def test_stdout_stays_raw_and_the_result_can_be_pickled(self):
        result = pickle.loads(pickle.dumps(self.printed("a\r\x1b[1mb\n")))
        self.assertEqual((result.stdout, result.stderr, result.text), ("a\r\x1b[1mb\r\n", "", "b\n"))

    def test_the_transcript_has_each_screen_that_adds_something(self):
        for output, shown in {
            "a\rb\n": "[terminal]\nb",
            "1\n2\n3\n4\n": "[terminal]\n1\n2\n3\n4\n[screen]\n3\n4",
            "\x1b[?1049hmenu\x1b[?1049lbye": "[terminal]\nbye\n[earlier screen]\nmenu",
        }.items():
            self.assertEqual(body(self.printed(output)), shown)

    def test_a_tall_screen_is_shown_whole(self):
        for count, heading in ((30, "[terminal]"), (100, "[screen]")):
            rows = "\n".join(map(str, range(count)))
            self.assertTrue(body(self.printed(rows, (80, 100))).endswith(f"{heading}\n{rows}"))

    def test_what_a_daemon_prints_later_is_not_drawn(self):
        script = "trap '' HUP; (until [ -e go ]; do sleep 0.01; done; seq 100000; touch done) & echo first"
        process = self.on_terminal("sh", "-c", script)
        process.wait()
        self.box.run(["sh", "-c", "touch go; until [ -e done ]; do sleep 0.01; done"])
        self.assertEqual(process.screen, "first")

    def test_a_program_that_tidies_up_when_it_is_ended_leaves_its_screen(self):
        script = r"""trap 'printf "\r\033[K"; exit' TERM; printf menu; while :; do read x; done"""
        with self.box.spawn(["sh", "-c", script], tty=True) as process:
            process.expect_screen("menu")
        self.assertRegex(body(process.wait()), r"\[(earlier screen|terminal)\]\nmenu")

    def test_the_report_and_show_have_the_text_and_screen_and_hide_a_wrapped_secret(self):
        self.write("test_it.py", FAILING_SUITE)
        report = self.python("-m", "unittest", "test_it").stderr
        self.assertIn("[terminal]\n\n\n  menu [$KEY]\n", report)
        shown = self.run_kit("show").stdout
        self.assertIn("  menu [$KEY]\n", shown)
        self.assertNotIn("abc", shown.partition("Commands:")[2])
        self.assertNotIn("\\x1b", report + shown)
