import io
import os
import random
import subprocess
import unittest

from skyreach_testkit.text import display


class Escaping(unittest.TestCase):
    def test_what_a_terminal_would_act_on_is_escaped_and_the_rest_stays(self):
        self.assertEqual(display.visible("é 日本\t\\\n"), "é 日本\t\\\n")
        self.assertEqual(display.visible("\x1b\r\0\x7f\x9b\u202e\udcff"), r"\x1b\r\x00\x7f\x9b\u202e\udcff")
        self.assertEqual(display.one_line("a\tb\n"), r"a\tb\n")

    def test_a_shell_reads_quoted_words_back_unchanged(self):
        rng = random.Random(1)
        alphabet = "a1 '\"\\$`!*?~#%;&|<>(){}=-\n\t\r\x01\x1b\x7f\x85é\u202e\udcff"
        words = ["".join(rng.choices(alphabet, k=rng.randrange(7))) for _ in range(200)]
        line = display.quote("printf", r"%s\0", *words)
        self.assertEqual(display.visible(line), line)
        printed = subprocess.run(["sh"], input=line.encode(), capture_output=True, check=True).stdout
        self.assertEqual(printed.split(b"\0")[:-1], list(map(os.fsencode, words)))

    def test_plain_words_are_not_quoted(self):
        self.assertEqual(display.quote("git", "--format=%H", "a/b.c"), "git --format=%H a/b.c")


class Shortening(unittest.TestCase):
    def test_long_output_keeps_its_head_and_tail(self):
        self.assertEqual(display.clip(b"1\n2\n3\n\xff\n", 2), "1\n2\n3\n\\xff\n")
        self.assertEqual(display.clip(b"1\n2\n3\n4\n5\n6\n", 2), "1\n2\n[... 5 bytes left out ...]\n5\n6\n")
        self.assertEqual(
            display.clip(b"a" * 500 + b"z" * 500, 1),
            f"{'a' * 100}\n[... 800 bytes left out ...]\n{'z' * 100}",
        )

    def test_lists_values_and_counts(self):
        self.assertEqual(display.first_few(["a", "b"], 2), ["a", "b"])
        self.assertEqual(display.first_few(["a"] * 1002, 1), ["a", "... and 1,001 more"])
        self.assertEqual(display.brief("abcdef", 4), "'abc...")
        self.assertEqual(display.indented(["a\nb", "c"]), "  a\n  b\n  c")
        self.assertEqual([display.counted(n, "file") for n in (1, 1000)], ["1 file", "1,000 files"])


class Saying(unittest.TestCase):
    def test_a_narrow_or_closed_stream_raises_nothing(self):
        stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
        display.say("é", stream)
        self.assertEqual(stream.buffer.getvalue(), b"\\xe9\n")
        stream.close()
        display.say("lost", stream)
