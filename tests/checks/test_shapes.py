import re
import typing
import unittest
from unittest.mock import ANY

from skyreach_testkit import SandboxTestCase


class AssertShape(unittest.TestCase):
    check = SandboxTestCase().assertShape

    def test_what_fits(self):
        for value, shape in (
            ({"ok": True, "extra": 1}, {"ok": True}),
            ({"a": {"b": [1, "x"]}}, {"a": {"b": [int, str]}}),
            ({"a": None}, {"a": ANY}),
            ([1, 2], (1, 2)),
            ([], []),
            (True, bool),
            (True, ANY),
            (None, None),
            (1.0, 1),
            (None, str | None),
            ("error E42", re.compile(r"E\d+")),
            (3, lambda number: number > 2),
        ):
            with self.subTest(value=value, shape=shape):
                self.assertIsNone(self.check(value, shape))

    def test_what_does_not_fit_is_named_by_its_path(self):
        for value, shape, problem in (
            ({"error": {"code": 2}}, {"error": {"code": 1}}, "error.code: expected 1, got 2"),
            ({"b": 1}, {"a": ANY}, "a: missing; the keys there are ['b']"),
            ({}, {"a": None}, "a: missing"),
            ({"a": [{"id": 1}]}, {"a": [{"id": str}]}, "a[0].id: expected a value of type str, got 1"),
            ([], {}, "the value: expected a mapping, got []"),
            ([1, 2], [1], "expected a list of 1, got 2: [1, 2]"),
            ([1], [1, 2], "expected a list of 2, got 1: [1]"),
            ([2, 1], [1, 2], "[0]: expected 1, got 2"),
            ("ab", ["a", "b"], "expected a list of 2, got 'ab'"),
            (42, re.compile("42"), "expected text that matches '42', got 42"),
            ("x", re.compile("y"), "expected text that matches 'y'"),
            ("x", str.isdigit, "expected a value that satisfies isdigit, got 'x'"),
            (None, len, "(it raised TypeError("),
            (1, str | None, "expected str | None, got 1"),
            ("", None, "expected None, got ''"),
        ):
            with self.subTest(problem), self.assertRaisesRegex(AssertionError, re.escape(problem)):
                self.check(value, shape)

    def test_true_is_not_one(self):
        for value, shape in ((True, 1), (1, True), (0, False), (False, 0.0), (True, int), (True, int | None)):
            with self.subTest(value=value, shape=shape), self.assertRaises(AssertionError):
                self.check(value, shape)

    def test_a_generic_type_is_refused_instead_of_passing_for_a_predicate(self):
        for shape in (list[str], typing.Literal["a"]):
            with self.subTest(shape=shape), self.assertRaisesRegex(TypeError, "can't check"):
                self.check([1], shape)

    def test_the_message_is_bounded(self):
        with self.assertRaisesRegex(AssertionError, r"\.\.\. and 80 more") as caught:
            self.check(["x" * 100_000] * 100, [lambda text: float(text)] * 100)
        self.assertLess(len(str(caught.exception)), 12_000)
