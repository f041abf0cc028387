"""Sending and expecting when much is waiting."""

import random
import re
import tracemalloc

from tests.process.test_conversation import ConversationCase

PATTERNS = [
    *(
        r"\d+",
        r"(a)|(b)",
        r"\n",
        r"(?:)",
        r"[^a]b",
        r"a(?=b)",
        r"(?m)\w$",
        r"\w\w$|b",
        r"(?s)a.{17000}|b",
        r"\^",
    ),
    *(r"^.", r"(?m)^.", r"\A.|1", r"\b\w", r"\B\w", r"(?<=a)\w", r"(?<!\n)\w", r"(?m)(?-m:^).", r"\[?^."),
    # These depend on text that lies far beyond the match.
    *(rf"(?s){start}(?=.{{17000}})|b" for start in ("^", "(?m:^)", r"\A", r"\b", r"\B", r"(?<!\w)")),
    r"(?s).(?!.{17000})|b",
]


class Backlog(ConversationCase):
    def test_each_match_is_the_one_that_the_unread_text_alone_would_give(self):
        chooser = random.Random(0)
        unread = "".join(chooser.choices("ab1 \n^", k=400_000))
        self.box.write("text", unread)
        process = self.spawn_sh("cat text")
        process.wait()
        for _ in range(400):
            pattern = re.compile(chooser.choice(PATTERNS))
            if expected := pattern.search(unread):
                match = process.expect(pattern)
                self.assertEqual((match.regs, match[0]), (expected.regs, expected[0]), pattern)
                unread = unread[expected.end() :]
            else:
                self.assertRaises(AssertionError, process.expect, pattern)

    def test_a_pattern_sees_all_that_came_before_the_exit(self):
        process = self.spawn_sh("seq 20000; echo first >&2; read line; echo 7")
        process.expect("first")
        process.expect("1\n")
        process.send_line("")
        process.wait()
        self.assertTrue(process.expect(re.compile(r"(?s).*\n7\n"))[0].endswith("20000\n7\n"))

    def test_a_short_expect_copies_no_backlog_even_while_more_arrives(self):
        process = self.spawn_sh("seq 500000; echo done >&2; cat; echo")
        process.expect("done")
        process.expect("1\n")
        process.expect("400\n")
        process.send("more")
        self.assertLess(self.peak(process.expect, "500\n"), 1_000_000)
        for pattern in (r"\d+\n", r"(?m)^\d+\n", r"\b\d+\b"):
            self.assertLess(self.peak(process.expect, re.compile(pattern)), 1_000_000)

    def test_a_short_send_copies_no_backlog_and_keeps_its_place(self):
        process = self.spawn_sh("until [ -e go ]; do sleep 0.01; done; tail -c 6")
        process.send("x" * 5_000_000)
        self.assertLess(self.peak(process.send_line, "last"), 1_000_000)
        process.close_stdin()
        self.box.write("go", "")
        self.assertEqual(process.wait().stdout, "xlast\n")

    def peak(self, function, argument):
        tracemalloc.start()
        try:
            function(argument)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
