"""``Unordered``, ``ABSENT``, ``Lacks``, ``REFUSED``, bytes and paths, by themselves and inside each other."""

import dataclasses
import itertools
import os
import random
import re
import unittest
from pathlib import Path
from unittest import mock

from skyreach_testkit import ABSENT, REFUSED, Contains, Lacks, SandboxTestCase, Unordered
from skyreach_testkit.checks import shapes
from tests.snapshots.cases import LiveCase
from tests.support import PYTHON, sandbox_warnings, sh


class ShapeCase(unittest.TestCase):
    check = SandboxTestCase().assertShape

    def failure(self, value, shape):
        with self.assertRaises(AssertionError) as caught:
            self.check(value, shape)
        return str(caught.exception).partition("\n")[2]

    def fits(self, value, shape):
        return not any(shapes.mismatches(value, shape, []))


class UnorderedShapes(ShapeCase):
    def test_each_item_needs_a_different_one(self):
        self.check(["b", "a", "b"], Unordered("b", "b", "a"))
        self.check((), Unordered())
        for value in (["a", "b"], ["a", "a", "b"], ["a", "b", "b", "b"], "abb", {"a": 1, "b": 2}):
            self.assertFalse(self.fits(value, Unordered("b", "b", "a")), value)

    def test_an_item_that_fits_two_shapes_does_not_spoil_the_match(self):
        self.check(["ab", "a"], Unordered(Contains("a"), Contains("b")))
        self.check(["a", "b"], Unordered(str, "a"))
        self.check([1, 1.0], Unordered(1, int))
        self.assertFalse(self.fits([1, 1], Unordered(1, True)))

    def test_it_agrees_with_trying_every_order(self):
        chance = random.Random(0)
        choices = ["a", "ab", "c", str, *map(Contains, "abc"), Lacks("a")]
        for _ in range(1500):
            items = chance.choices(["a", "b", "c", "ab", "bc", "abc"], k=chance.randint(3, 5))
            wanted = chance.choices(choices, k=chance.randint(3, 5))
            orders = itertools.permutations(items, len(wanted))
            has_order = any(all(map(self.fits, order, wanted)) for order in orders)
            self.assertEqual(self.fits(items, Unordered(*wanted, ...)), has_order, (items, wanted))
            self.assertEqual(self.fits(items, Unordered(*wanted)), has_order and len(items) == len(wanted))

    def test_a_failure_lists_what_is_missing_and_what_is_extra(self):
        self.assertEqual(
            self.failure({"tags": ["c", "a", "d"]}, {"tags": Unordered("a", "b", re.compile("e"))}),
            "  tags: missing, in any order:\n    'b'\n    re.compile('e')\n"
            "  tags: extra, in any order:\n    'c'\n    'd'",
        )
        self.assertNotIn("extra", self.failure(["c"], Unordered("a", ...)))

    def test_the_one_item_that_is_left_is_compared_in_detail(self):
        message = self.failure([{"id": 2, "n": 5}, {"id": 1}], Unordered({"id": 1}, {"id": 2, "n": 6}))
        self.assertIn("[0].n: expected 6, got 5", message)

    def test_a_generator_needs_its_star(self):
        self.assertRaisesRegex(TypeError, r"put a \* before <generator", Unordered, (name for name in "ab"))

    def test_it_nests(self):
        shape = [..., {"rows": Unordered(Unordered(2, 1), {"x": ABSENT}, [Lacks("z"), ...])}]
        self.check([0, {"rows": [["y", 1], {"y": 1}, [1, 2]]}], shape)
        for rows in ([["z"], {}, [1, 2]], [["y"], {"x": 1}, [1, 2]], [["y"], {}, [1, 1]]):
            self.assertFalse(self.fits([{"rows": rows}], shape), rows)

    def test_plain_items_are_looked_up_and_others_tried_about_once_each(self):
        lines = [f"line {number % 7000}" for number in range(10_000)]
        with mock.patch.object(shapes, "_MOST_UNORDERED_TRIES", 0):
            self.check(lines, Unordered(*sorted(lines)))
            self.check(lines, Unordered(*[Contains("line")] * 5000, *lines[:5000]))
            self.assertIn("and 9,990 more", self.failure(lines, Unordered(*map(str.upper, lines))))
            with self.assertRaisesRegex(ValueError, "too many pairs to try: sort"):
                self.check(lines, Unordered(*map(Contains, reversed(lines))))


class Absent(ShapeCase):
    def test_the_key_must_not_be_there_even_as_none(self):
        self.check({"start": 1}, {"start": 1, "end": ABSENT})
        self.check({}, {"end": ABSENT})
        self.assertEqual(
            self.failure([{"end": None}], [{"end": ABSENT}]), "  [0].end: expected no such key, got None"
        )

    def test_the_mapping_itself_must_be_there(self):
        self.assertIn("a: missing", self.failure({}, {"a": {"b": ABSENT}}))
        self.assertIn("expected a mapping", self.failure([], {"b": ABSENT}))

    def test_anywhere_else_is_an_error(self):
        for shape in (ABSENT, [ABSENT], Unordered(ABSENT)):
            self.assertRaisesRegex(TypeError, "ABSENT can only be the shape of a key", self.check, [1], shape)
        self.assertRaisesRegex(TypeError, "REFUSED can only be the exit code", self.check, 1, REFUSED)


class OwnPredicates(ShapeCase):
    def test_one_that_has_an_eq_for_its_own_kind_is_still_called(self):
        @dataclasses.dataclass
        class Above:
            least: int

            def __call__(self, number):
                return number > self.least

        for predicate in (Above(1), Above(1).__call__, {2}.__contains__, mock.MagicMock(wraps=Above(1))):
            self.check(2, predicate)
            self.assertIn("satisfies", self.failure(1, predicate))

    def test_an_eq_that_is_true_only_by_its_form_is_questioned(self):
        class EachIsZero:
            def __init__(self, collect):
                self.collect = collect

            def __eq__(self, numbers):
                return self.collect(number == 0 for number in numbers)

        self.assertRaisesRegex(TypeError, "true whatever it holds", self.check, [1], EachIsZero(iter))
        doubts = []
        list(shapes.mismatches([1], EachIsZero(list), doubts))
        self.assertIn("returned [False], which is true", doubts[0])

    def test_a_pattern_of_bytes_fits_only_bytes(self):
        self.check(b"ab", re.compile(b"b"))
        for value in (b"a", "b"):
            self.assertIn("matches b'b'", self.failure(value, re.compile(b"b")))


class Streams(LiveCase):
    def test_lines_in_any_order(self):
        result = sh(self.sandbox, "echo b; echo a; pwd")
        self.assertExit(result, stdout=Unordered(self.repo, "a", "b"), stderr=Unordered())
        self.assertExit(result, stdout=Unordered(re.compile("^a$"), ...))
        self.assertExit(self.run_command(["seq", "2"], tty=True), stdout=Unordered("2", "1"))
        message = self.failure(self.assertExit, result, stdout=Unordered(self.repo, "a", "c"))
        self.assertIn("stdout: missing, in any order:\n  'c'\nstdout: extra, in any order:\n  'b'\n", message)

    def test_a_path_stands_for_its_text(self):
        result = sh(self.sandbox, "pwd; echo a/b")
        self.assertExit(result, stdout=[self.repo, Path("a/b")])
        self.assertIn("-a/c\n+a/b\n", self.failure(self.assertExit, result, stdout=[..., Path("a/c")]))
        self.assertShape({"root": str(self.repo), "same": self.repo}, {"root": self.repo, "same": self.repo})
        self.failure(self.assertShape, "a/b/", Path("a/b"))

    def test_bytes_are_exact(self):
        byte, spelled = sh(self.sandbox, r"printf '\376\n'"), sh(self.sandbox, r"printf '\\xfe\n'")
        for wanted in (
            b"\xfe\n",
            bytearray(b"\xfe\n"),
            [b"\xfe", ...],
            [bytearray(b"\xfe")],
            Unordered(b"\xfe"),
            re.compile(b"\xfe"),
        ):
            with self.subTest(wanted):
                self.assertExit(byte, stdout=wanted, stderr=b"")
                self.failure(self.assertExit, spelled, stdout=wanted)
        self.assertIn("\n-\\xfe\n+\\\\xfe\n", self.failure(self.assertExit, spelled, stdout=b"\xfe\n"))
        self.failure(self.assertExit, byte, stdout=b"\\xfe\n")

    def test_lacks_shows_the_line(self):
        result = sh(self.sandbox, "echo start; echo a warning here; pwd")
        self.assertExit(result, stdout=Lacks("error", "Warning"), stderr=Lacks("start"))
        self.assertExit(result, stdout=[Lacks("warning"), ...])
        message = self.failure(self.assertExit, result, stdout=Lacks("error", "warning", self.repo))
        self.assertIn("stdout: expected no 'warning', but line 2 has it: a warning here\n", message)
        self.assertIn("line 3 has it", message)
        message = self.failure(self.assertExit, result, stdout=[..., Lacks("warning"), str])
        self.assertIn("+a warning here\n", message)

    def test_lacks_sees_through_a_terminals_colours_and_line_ends(self):
        result = sh(self.sandbox, r"printf '\033[31merror\033[m: x\n'", tty=True)
        for part in ("error: x", "x\n", "\033["):
            self.assertIn("line 1 has it", self.failure(self.assertExit, result, stdout=Lacks(part)))
        self.assertExit(result, stdout=Lacks("warning"))

    def test_so_it_does_as_a_line_while_other_lines_and_pipes_stay_exact(self):
        script = r"printf '\033[1mok\033[m\n\033[31merror\033[m: x\n'"
        result, bold, lacks = sh(self.sandbox, script, tty=True), "\033[1mok\033[m", Lacks("error: x")
        for lines in ([bold, lacks], [..., lacks]):
            message = self.failure(self.assertExit, result, stdout=lines)
            self.assertIn("\n+\\x1b[31merror\\x1b[m: x\n", message)
        self.assertIn("missing", self.failure(self.assertExit, result, stdout=Unordered(lacks, bold)))
        self.assertExit(result, stdout=[lacks, "\033[31merror\033[m: x"])
        self.assertExit(sh(self.sandbox, script), stdout=[bold, lacks])

    def test_a_path_that_is_not_utf_8(self):
        path = self.repo / os.fsdecode(b"x\xfe")
        result = self.sandbox.run(["echo", path])
        for wanted in ([path], Unordered(path), Contains(path)):
            self.assertExit(result, stdout=wanted)
        self.assertIn("line 1 has it", self.failure(self.assertExit, result, stdout=Lacks(path)))

    def test_only_text_lacks_anything(self):
        for value in (None, [], {"a": 1}, b""):
            self.assertIn("Lacks('b')", self.failure(self.assertShape, value, Lacks("b")))
        self.assertRaises(ValueError, Lacks)
        self.assertRaisesRegex(TypeError, "Lacks takes strings", Lacks, b"a")

    def test_lacks_that_any_one_line_would_satisfy_is_warned_of(self):
        for lines in ([..., Lacks("error"), ...], Unordered(Lacks("error"), ...)):
            with sandbox_warnings() as warned, self.scratch.new_sandbox() as sandbox:
                sandbox.assert_exit(sh(sandbox, "echo ok; echo error"), stdout=lines)
            self.assertIn("give Lacks for the whole text", str(warned[0].message))

    def test_lacks_on_a_screen(self):
        script = r"printf 'Name: '; read _; printf '\033[2JDone'"
        with self.spawn(["sh", "-c", script], tty=True) as process:
            process.expect_screen("Name: ")
            with self.assertRaisesRegex(Exception, r"Lacks\('Name: '\) on the screen"):
                process.expect_screen(Lacks("Name: "), timeout=0.05)
            process.send_line("")
            self.assertNotIn("Name", process.expect_screen(Lacks("Name: ")))

    def test_what_can_never_match_is_an_error_with_the_cure(self):
        result = sh(self.sandbox, "echo 3")
        for wanted, cure in (
            ({"3"}, r"Unordered\(\*lines\)"),
            (frozenset("3"), "Unordered"),
            ({"3": 1}.keys(), "Unordered"),
            (3, "in a list"),
            (3.0, "in a list"),
            (self.repo, "in a list"),
            ({"a": 1}, "takes text"),
            (iter(["3"]), "takes text"),
            (ABSENT, "takes text"),
            *((Unordered(lines), "one by one") for lines in (["3"], {"3"}, {1: "3"}.values())),
            ([iter("3")], "one by one"),
            ([b"3", "4"], "each line as bytes, or none"),
            (Unordered(b"3", Contains("4")), "each line as bytes, or none"),
            ([re.compile(b"3")], "only stand for the whole stream"),
            ([Unordered("3"), ...], "only stand for all the lines"),
        ):
            with self.subTest(wanted), self.assertRaisesRegex(TypeError, cure):
                self.assertExit(result, stdout=wanted)

    def test_a_near_miss_among_dots_is_shown(self):
        result = sh(self.sandbox, "echo 'export SHELL=zsh'; seq 100; echo '  wrote 3 files.'; seq 100")
        for item, shown in (
            ("export SHELL=bash", "@@ line 1 @@\n-export SHELL=bash\n+export SHELL=zsh\n 1\n"),
            ("wrote 3 files", " 100\n-wrote 3 files\n+  wrote 3 files.\n 1\n"),
            (Contains("wrote", "4 files"), "-<text that contains '4 files'>\n+  wrote 3 files.\n"),
            (re.compile("^wrote 3"), "-<text that matches '^wrote 3'>\n+  wrote 3 files.\n"),
        ):
            with self.subTest(shown):
                self.assertIn(shown, self.failure(self.assertExit, result, stdout=[..., item, ...]))


class Refused(LiveCase):
    def test_any_failure_without_a_crash(self):
        for code in (1, 2, 128, 255):
            self.assertExit(sh(self.sandbox, f"echo no >&2; exit {code}"), REFUSED, stderr="no\n")
        self.assertIn("got exit code 0", self.failure(self.assertExit, sh(self.sandbox, "true"), REFUSED))

    def test_not_a_stack_trace_that_starts_where_the_cursor_was_put(self):
        script = r"printf 'menu\033[2H\a╭─ Traceback (most recent call last) ─╮\n'; exit 1"
        result = sh(self.sandbox, script, tty=True)
        self.assertIn("got a crash", self.failure(self.assertExit, result, REFUSED, stdout=Contains("menu")))

    def test_not_a_program_that_was_ended(self):
        with self.sandbox.spawn(["sh", "-c", "trap 'exit 1' TERM; echo ready; sleep 100 & wait"]) as process:
            process.expect("ready")
        self.assertIn("had to end", self.failure(self.assertExit, process.wait(), REFUSED))

    def test_no_kind_of_crash(self):
        python = os.fspath(PYTHON)
        for script in (
            "kill -SEGV $$",
            "kill -KILL $$",
            "sh -c 'kill -ABRT $$'; exit $?",
            "no-such-program",
            f"'{python}' -S -c 1/0",
            f"'{python}' -S -c 1/0 2>&1",
        ):
            with self.subTest(script):
                self.assertIn("got a crash", self.failure(self.assertExit, sh(self.sandbox, script), REFUSED))
