import unittest

from skyreach_testkit.text.diff import diff


def lines(old, new):
    return diff(old, new, "old", "new").split("\n")


def changed(old, new):
    return [line for line in lines(old, new)[2:] if line[0] in "+-\\"]


def numbered(count, word="line"):
    return "".join(f"{word} {number}\n" for number in range(1, count + 1))


class Diff(unittest.TestCase):
    def test_has_labelled_sides_a_line_number_and_context(self):
        old = numbered(50_000)
        self.assertEqual(
            lines(old, old.replace("line 30000\n", "other\n")),
            [
                *("--- old", "+++ new", "@@ line 29997 @@", " line 29997", " line 29998", " line 29999"),
                *("-line 30000", "+other", " line 30001", " line 30002", " line 30003"),
            ],
        )

    def test_nothing_that_differs_is_invisible(self):
        for new, shown in {
            "a": ["+a", "\\ no final newline"],
            "a  \n": ["+a··"],
            "a\t\n": ["+a\\t"],
            "a\r\n": ["+a\\r"],
            "a\f\n": ["+a\\x0c"],
            "\x1b[1ma\n": ["+\\x1b[1ma"],
            "a\xa0\u200b\u2028\udcff\n": ["+a\\xa0\\u200b\\u2028\\udcff"],
        }.items():
            with self.subTest(new=ascii(new)):
                self.assertEqual(changed("a\n", new), ["-a", *shown])

    def test_each_long_line_is_cut_around_its_difference(self):
        line = "x" * 5000 + "{}" + "y" * 5000 + "\n"
        shown = changed(line.format("A") + line.format("B"), line.format("C") + line.format("D"))
        self.assertEqual([text.strip("+-[.]xy") for text in shown], ["A", "B", "C", "D"])
        self.assertLess(max(map(len, shown)), 220)

    def test_a_long_removal_leaves_room_for_what_replaced_it(self):
        self.assertEqual(changed(numbered(500), "new\n")[-2:], ["-[... and 476 more ...]", "+new"])

    def test_a_long_insertion_shows_nothing_as_removed(self):
        shown = changed("first\nlast\n", f"first\n{numbered(5000)}last\n")
        self.assertEqual({line[0] for line in shown}, {"+"})

    def test_says_when_distant_differences_are_left_out(self):
        old = numbered(5000)
        self.assertEqual(changed(old, f"new\n{old}end\n"), ["+new"])
        self.assertIn("left out", lines(old, f"new\n{old}end\n")[-1])

    def test_is_bounded_however_much_differs(self):
        old = numbered(100_000)
        for new in (numbered(100_000, "other"), old.replace("0\n", "0!\n"), ""):
            shown = lines(old, new)
            self.assertLessEqual(len(shown), 63)
            self.assertIn("left out", shown[-1])

    def test_frequent_lines_after_a_change_are_not_shown_as_changed(self):
        middle = "".join(f"{number}\n\n" for number in range(200))
        shown = diff(f"a\n{middle}b\n\n\n", f"A\n{middle}B\n\n\n", "old", "new").split("\n")[2:]
        self.assertEqual([line for line in shown if line[0] in "+-"], ["-a", "+A", "-b", "+B"])
