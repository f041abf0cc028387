import itertools
import random
import re
import typing
import unittest
from unittest.mock import ANY

from skyreach_testkit import SandboxTestCase
from tests.snapshots.cases import LiveCase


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
            ("ab", ["a", "b"], "expected a list, got 'ab'"),
            (42, re.compile("42"), "expected text that matches '42', got 42"),
            ("x", re.compile("y"), "expected text that matches 'y'"),
            ("x", str.isdigit, "expected a value that satisfies isdigit, got 'x'"),
            (None, len, "(it raised TypeError("),
            (1, str | None, "expected str | None, got 1"),
            ("", None, "expected None, got ''"),
        ):
            with self.subTest(problem), self.assertRaisesRegex(AssertionError, re.escape(problem)):
                self.check(value, shape)

    def test_an_ellipsis_stands_for_any_run_of_items(self):
        def words(letters, longest):
            return [word for size in range(longest + 1) for word in itertools.product(letters, repeat=size)]

        for shape, value in itertools.product(words(["a", "b", ...], 5), words("ab", 4)):
            pattern = "".join(".*" if item is ... else item for item in shape)
            try:
                fits = self.check(value, shape) is None
            except AssertionError:
                fits = False
            self.assertEqual(fits, bool(re.fullmatch(pattern, "".join(value))), (value, shape))

    def test_a_failed_list_names_the_item_that_found_no_place(self):
        for shape, problem in (
            ([2, ...], "item 0 of the shape, 2, found no place at [0]"),
            ([..., 2], "item 1 of the shape, 2, found no place at [2]"),
            ([..., 2, ..., 1, ...], "item 3 of the shape, 1, found no place from [2] on"),
            ([..., 1, 3, ...], "item 2 of the shape, 3, found no place at [1]"),
            ([1, 2, 3, ..., 3], "item 4 of the shape, 3, found no place at [3]"),
            ([1, 3], "item 1 of the shape, 3, found no place at [1]"),
        ):
            with self.subTest(problem), self.assertRaisesRegex(AssertionError, re.escape(f"a: {problem}")):
                self.check({"a": [1, 2, 3]}, {"a": shape})

    def test_an_ellipsis_needs_a_list_and_works_at_any_depth(self):
        self.check([{"a": [0]}, {"a": [1, 2], "b": 3}], [..., {"a": [..., 2]}, ...])
        with self.assertRaisesRegex(AssertionError, "expected a list, got 'ab'"):
            self.check("ab", [...])

    def test_many_ellipses_look_at_each_item_once(self):
        seen = []
        with self.assertRaisesRegex(AssertionError, "item 101 of the shape"):
            self.check(
                list(range(1000)), [..., lambda item: not seen.append(item)] * 50 + [..., seen.append, ...]
            )
        self.assertEqual(seen, list(range(1000)))

    def test_a_long_run_in_a_repetitive_list_takes_few_steps(self):
        steps = []

        def is_y(item):
            steps.append(item)
            return item == "y"

        for items, run in (
            (["y"] * 5000, [is_y] * 500 + ["n"]),
            (["y"] * 5000, [is_y] * 250 + ["n"] + [is_y] * 250),
            ((["y"] * 499 + ["n"]) * 10, [is_y] * 500),
        ):
            steps.clear()
            with self.assertRaisesRegex(AssertionError, "found no place"):
                self.check(items, [..., *run, ...])
            self.assertLess(len(steps), 4 * len(items))
            self.check([*items, *("n" if item == "n" else "y" for item in run)], [..., *run, ...])

    def test_the_shortcut_for_long_runs_misses_no_place(self):
        choose = random.Random(0).choices
        for _ in range(300):
            items = "".join(choose("yn", [9, 1], k=60))
            run = "".join(choose("yn", [9, 1], k=14))
            try:
                fits = self.check(list(items), [..., *run, ...]) is None
            except AssertionError:
                fits = False
            self.assertEqual(fits, run in items, (items, run))

    def test_an_item_that_could_be_in_several_places_is_compared_with_none_of_them(self):
        with self.assertRaisesRegex(AssertionError, r"found no place from \[0\] on[^\n]*\Z"):
            self.check([{"n": 1}, {"n": 2}], [..., {"n": 3}, ...])

    def test_a_hopeless_search_is_refused(self):
        # Each attempt goes a long way, and ends at another item of the shape and of the list.
        run = [lambda item, at=at: at < 200 or (item - at) % 100 != at - 200 for at in range(300)]
        with self.assertRaisesRegex(ValueError, "nearly match in too many places"):
            self.check(list(range(5000)), [..., *run, ...])

    def test_an_item_beside_an_ellipsis_is_named_by_its_path(self):
        winter = {"season": "winter"}
        autumn = {"season": "autumn"}
        for value, shape, path in (
            ([winter], [autumn, ...], "[0]"),
            ([1, winter], [..., autumn], "[1]"),
            ([winter], [..., autumn, ...], "[0]"),
            ({"a": [0, 1, winter, 2]}, {"a": [..., 1, autumn, ...]}, "a[2]"),
            ([winter, 1], [autumn], "[0]"),
        ):
            problem = f"  {path}.season: expected 'autumn', got 'winter'"
            with self.subTest(shape=shape), self.assertRaisesRegex(AssertionError, re.escape(problem)):
                self.check(value, shape)

    def test_a_new_type_is_checked_and_a_method_that_was_not_called_is_refused(self):
        self.check(1, typing.NewType("Id", int))
        self.assertRaisesRegex(AssertionError, "of type int", self.check, "a", typing.NewType("Id", int))
        self.assertRaisesRegex(TypeError, r"value.isdigit\(\)", self.check, "a", lambda text: text.isdigit)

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


class EmptyMapping(LiveCase):
    def test_it_means_empty_and_dict_means_any(self):
        self.assertShape({"trails": {}}, {"trails": {}})
        message = self.failure(self.assertShape, {"trails": {"a": 1}}, {"trails": {}})
        self.assertIn(
            "trails: expected an empty mapping, got {'a': 1} (for any mapping, write dict)", message
        )
        self.assertShape({"trails": {"a": 1}}, {"trails": dict})
