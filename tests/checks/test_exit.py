import itertools
import re
import subprocess

from skyreach_testkit.checks.exit import expected_lines
from skyreach_testkit.checks.shapes import mismatches
from tests.snapshots.cases import LiveCase
from tests.support import sh


class AssertExit(LiveCase):
    def test_expects_zero_unless_told_otherwise(self):
        self.assertExit(sh(self.sandbox, "true"))
        self.assertExit(sh(self.sandbox, "exit 4"), 4)
        self.assertIn(
            "expected exit code 0, got 4", self.failure(self.assertExit, sh(self.sandbox, "exit 4"))
        )
        self.assertIn(
            "expected exit code 4, got 0", self.failure(self.assertExit, sh(self.sandbox, "true"), 4)
        )

    def test_a_crash_is_not_the_expected_failure(self):
        message = self.failure(self.assertExit, sh(self.sandbox, "kill -KILL $$"), 1)
        self.assertIn("killed by SIGKILL", message)

    def test_text_must_be_exact(self):
        result = sh(self.sandbox, "echo out; echo err >&2")
        self.assertExit(result, stdout="out\n", stderr="err\n")
        for stream, text in (("stdout", "out"), ("stderr", "err")):
            for wanted in ("", text, f"{text}\r\n", f"{text} \n", "...\n"):
                with self.subTest(stream=stream, wanted=wanted):
                    message = self.failure(self.assertExit, result, **{stream: wanted})
                    self.assertIn(f"{stream} differs", message)

    def test_a_pattern_is_searched_for_in_its_own_stream(self):
        result = sh(self.sandbox, "echo wrote 3 files; echo careful >&2")
        self.assertExit(result, stdout=re.compile(r"\d files"), stderr=re.compile("ful"))
        message = self.failure(self.assertExit, result, stdout=re.compile("careful"))
        self.assertIn("stdout: expected text that matches 'careful'", message)

    def test_the_code_and_the_streams_may_be_predicates(self):
        def is_refusal(code):
            return code > 1

        result = sh(self.sandbox, "printf 12; exit 4")
        self.assertExit(result, is_refusal, stdout=str.isdigit, stderr=lambda text: not text)
        message = self.failure(self.assertExit, sh(self.sandbox, "echo x"), is_refusal, stdout=str.isdigit)
        self.assertIn("exit code: expected a value that satisfies is_refusal, got 0", message)
        self.assertIn("stdout: expected a value that satisfies isdigit, got 'x\\n'", message)
        self.assertIn("it raised", self.failure(self.assertExit, result, stderr=lambda text: text[0]))

    def test_a_list_is_matched_against_the_lines(self):
        result = sh(self.sandbox, "printf 'one\\n\\n3 files\\nlast'; echo careful >&2")
        self.assertExit(result, stdout=["one", "", re.compile(r"\d"), str.islower], stderr=["careful"])
        self.assertExit(result, stdout=[..., "3 files", ...])
        for wanted, shown in (
            ([], "+one|+|+3 files|+last"),
            (["one", "", "3", "last"], " one| |-3|+3 files| last"),
            ([..., "last", ..., "one", ...], " one| | 3 files| last|-one"),
            (["one", re.compile("files"), str.islower], " one|+| 3 files| last"),
            ([..., re.compile("4"), "last"], " one| |-<text that matches '4'>|+3 files| last"),
            ([str.isupper, "", ...], "-<a value that satisfies isupper>|+one| | 3 files| last"),
            ([..., "", "3 files"], " one| | 3 files|+last"),
            (["one\n", ..., "last"], "-<'one\\n', which is not one line>|+one| | 3 files| last"),
        ):
            with self.subTest(shown):
                message = self.failure(self.assertExit, result, stdout=wanted)
                self.assertIn("the lines of stdout differ\n--- expected\n+++ actual\n", message)
                self.assertIn("@@\n" + shown.replace("|", "\n") + "\n\n", message)
                self.assertIn("[stdout is shown above]", message)

    def test_a_long_list_or_output_shows_its_first_difference(self):
        result = sh(self.sandbox, "seq 50000")
        numbers = [str(number) for number in range(1, 50001)]
        for wanted, shown in (
            ([*numbers[:30000], *numbers[30001:]], "\n 30000\n+30001\n 30002\n"),
            (numbers[:-1], "\n 49999\n+50000\n"),
            ([*numbers, "more"], "\n 50000\n-more\n"),
            ([..., re.compile("^777$"), "779", ...], "\n 777\n+778\n 779\n"),
            ([..., "absent", ...], "\n-absent\n"),
        ):
            with self.subTest(shown):
                message = self.failure(self.assertExit, result, stdout=wanted)
                self.assertIn(shown, message)
                self.assertEqual(len(re.findall(r"(?m)^[-+]\w", message)), 1, message)
                self.assertLess(len(message), 3000)

    def test_the_diff_leaves_only_lines_that_the_list_would_accept(self):
        items = ["a", "b", ...]
        for wanted in itertools.product(items, repeat=4):
            for size in range(5):
                for lines in map(list, itertools.product("ab", repeat=size)):
                    expected = expected_lines(wanted, lines)
                    self.assertShape(expected, wanted)
                    self.assertEqual(
                        expected == lines, not any(mismatches(lines, wanted, [])), (wanted, lines)
                    )

    def test_only_a_newline_ends_a_line(self):
        self.assertExit(sh(self.sandbox, r"printf 'a\rb\fc\r\n\n'"), stdout=["a\rb\fc\r", ""], stderr=[])

    def test_a_terminals_line_endings_are_not_part_of_the_lines(self):
        self.assertExit(self.spawn(["seq", "2"], tty=True).wait(), stdout=["1", "2"])

    def test_a_refusal_on_stderr_is_shown_although_the_exit_code_is_zero(self):
        message = self.failure(self.assertExit, sh(self.sandbox, "echo refused >&2"), stdout="done\n")
        self.assertIn("[stderr]\nrefused\n[exit 0", message)

    def test_the_message_is_bounded(self):
        message = self.failure(self.assertExit, sh(self.sandbox, "seq 200000"), stdout="")
        self.assertLess(len(message), 3000)

    def test_misuse_is_an_error_and_not_a_failure(self):
        with self.assertRaisesRegex(TypeError, "takes a CommandResult"):
            self.assertExit(subprocess.CompletedProcess([], 0))
        with self.assertRaisesRegex(TypeError, "stdout= takes text, bytes, a compiled pattern, a predicate"):
            self.assertExit(sh(self.sandbox, "true"), stdout=0)
