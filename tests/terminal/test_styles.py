"""``styled_screen`` and ``styled_text``. test_screen.py and test_real_programs.py have tmux judge them."""

import pickle
import random
import unittest

from skyreach_testkit import CommandTimeout
from skyreach_testkit.terminal.styles import markup
from tests.support import needs_module
from tests.terminal.support import TerminalCase, drawn, read_by_rich


class Markup(unittest.TestCase):
    def check(self, cases, size=(20, 3)):
        for output, expected in cases.items():
            for chooser in (None, random.Random(0)):
                self.assertEqual(
                    drawn(output, size, chooser).picture().text(styled=True), expected, repr(output)
                )

    def test_words_have_one_order_and_colours_four_forms(self):
        self.check(
            {
                "a \x1b[44;31;1mword": "a [bold red on blue]word[/]",
                "\x1b[9;7;4;3;2;1ma": "[bold dim italic underline reverse strike]a[/]",
                "\x1b[9;8;7ma\x1b[28mb": "[reverse conceal strike]a[/][reverse strike]b[/]",
                "\x1b[91;100ma": "[bright_red on bright_black]a[/]",
                "\x1b[38;5;200;48;2;0;171;255ma": "[color(200) on #00abff]a[/]",
                "\x1b[38:2:1:2:3;4:3ma": "[underline #010203]a[/]",
            }
        )

    def test_what_is_not_modelled_or_makes_no_sense_changes_nothing(self):
        sequences = ["5;53", "58;5;1", "58;2;1;3;4", "58:5:1", "38", "38;5", "38;5;256", "48;2;1;2", ">4;1"]
        sequences += ["38;2;1;2;999", "38:", "1;" * 200 + "1"]
        self.check({f"\x1b[32m\x1b[{sequence}ma": "[green]a[/]" for sequence in sequences})

    def test_tags_neither_nest_nor_repeat_nor_cross_a_row_nor_hold_trailing_blanks(self):
        self.check(
            {
                "\x1b[1ma\x1b[31mb\x1b[39mc": "[bold]a[/][bold red]b[/][bold]c[/]",
                "\x1b[1ma\x1b[m\x1b[1m漢": "[bold]a漢[/]",
                "\x1b[7mabcdefg  \x1b[m \r\n\x1b[7m ": "[reverse]abcdef[/]\n[reverse]g[/]",
                "\x1b[44m\x1b[2J\x1b[m\x1b[3Ga": "[on blue]  [/]a",
                "\x1b[1mabc\r\x1b[mx": "x[bold]bc[/]",
                "\x1b[1m\x1b[!pa\x1b[3m\x1b[?1048h\x1b[m\x1b[?1048lb": "a[italic]b[/]",
            },
            (6, 3),
        )

    def test_only_brackets_that_rich_would_misread_are_escaped(self):
        self.check({"[1] [x] [ ] a\\b": "[1] \\[x] [ ] a\\b", "\x1b[1mC:\\": "[bold]C:\\\\[/]"})

    @needs_module("rich")
    def test_rich_reads_back_the_same_text_whatever_was_printed(self):
        pieces = [
            *"[[]]\\\\/a#@= 1漢\u0301",
            "[/]",
            "[red]",
            ":smile:",
            "\r\n",
            "\x1b[1m",
            "\x1b[m",
            "\x02",
            "\x03",
        ]
        for seed in range(1500):
            chooser = random.Random(seed)
            output = "".join(chooser.choices(pieces, k=chooser.randint(1, 25)))
            emulator = drawn(output, (9, 3))
            self.assertEqual(
                read_by_rich(emulator.picture().text(styled=True)).plain,
                emulator.picture().text(),
                repr(output),
            )
            view = emulator.view()
            lines = [line.rstrip(" ") for line in view.text.split("\n")]
            self.assertEqual(read_by_rich(markup(view.marked_text)).plain, "\n".join(lines), repr(output))

    def test_long_runs_of_what_needs_escaping_take_linear_time(self):
        for text in ("\\" * 500_000, "[a" * 100_000, "[a" + "b" * 500_000):
            self.assertTrue(markup(text) == text)


class OfAProgram(TerminalCase):
    def test_styled_text_has_the_scrollback_and_joins_wrapped_rows(self):
        script = r'printf "\033[31m%s\033[m ok\n1\n2\n\033[1mend" "a long red line"'
        result = pickle.loads(pickle.dumps(self.box.run(["sh", "-c", script], tty=True, size=(6, 2))))
        self.assertEqual(result.styled_text, "[red]a long red line[/] ok\n1\n2\n[bold]end[/]")
        self.assertEqual(result.text, "a long red line ok\n1\n2\nend")

    def test_a_failed_wait_shows_the_styles(self):
        script = r'[ -n "$NO_COLOR" ] || printf "\033[32m"; echo ok; cat'
        for env, shown in [
            ({"NO_COLOR": "1"}, "Nothing on the screen has a style."),
            ({}, "[styled screen]\n[green]ok[/]"),
        ]:
            process = self.on_terminal("sh", "-c", script, env=env)
            process.expect_screen("ok")
            with self.assertRaises(CommandTimeout) as caught:
                process.expect_screen("[red]ok", 0, styled=True)
            message = str(caught.exception)
            self.assertIn(f"\n{shown}\n", message)

    def test_without_a_terminal_there_are_no_styles_to_check(self):
        process = self.enter(self.box.spawn(["true"]))
        for use in (lambda: process.styled_screen, lambda: process.wait().styled_text):
            self.assertRaisesRegex(ValueError, "needs a terminal.*tty=True", use)

    def test_it_counts_as_reading_a_failure_only_if_stderr_was_on_the_terminal(self):
        with self.new_sandbox(strict=True) as box:
            for tty in (True, ["stderr"]):
                self.assertEqual(box.run(["false"], tty=tty).styled_text, "")
        for member in ("text", "styled_text"):
            with self.failing_sandbox("never read", strict=True) as box:
                getattr(box.run(["false"], tty=["stdout"]), member)
