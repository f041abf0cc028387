"""``Contains`` works wherever a predicate on text does, and a failure names only what is missing."""

from pathlib import Path

from skyreach_testkit import Contains
from tests.snapshots.cases import LiveCase
from tests.support import sh


class ContainsParts(LiveCase):
    def test_each_part_is_taken_literally_and_in_any_order(self):
        self.assertTrue(Contains("[b]", Path("a/c"), "\0")("a/c [b]\0"))
        self.assertFalse(Contains("a", ".")("ab"))

    def test_a_stream(self):
        result = sh(self.sandbox, "echo wrote 3 files; echo careful >&2")
        self.assertExit(result, stdout=Contains("files", "3"), stderr=Contains("care"))
        message = self.failure(self.assertExit, result, stdout=Contains("4", "files", "careful"))
        self.assertIn("stdout: expected text that contains '4' and 'careful'\n", message)
        self.assertIn("[stdout]\nwrote 3 files\n", message)

    def test_a_line(self):
        result = sh(self.sandbox, "echo start; echo wrote 3 files; echo end")
        self.assertExit(result, stdout=[..., Contains("files", "3"), ...])
        for wanted in ([..., Contains("files", "4"), ...], ["start", Contains("files", "4"), "end"]):
            self.assertIn("-<text that contains '4'>", self.failure(self.assertExit, result, stdout=wanted))

    def test_a_shape(self):
        self.assertShape({"note": "buy rope"}, {"note": Contains("rope")})
        message = self.failure(self.assertShape, {"note": "buy rope"}, {"note": Contains("buy", "oil")})
        self.assertIn("note: expected text that contains 'oil', got 'buy rope'", message)

    def test_only_text_contains_anything(self):
        for value in (["a"], {"a": 1}, b"a", None):
            self.assertFalse(Contains("a")(value))
            self.assertIn("expected text that", self.failure(self.assertShape, value, Contains("a")))

    def test_a_screen(self):
        with self.spawn(["sh", "-c", "echo Menu; printf 'Name: '"], tty=True) as process:
            self.assertIn("Menu", process.expect_screen(Contains("Name: ", "Menu")))
            message = self.failure(process.expect_screen, Contains("Menu", "Quit"))
        self.assertRegex(message, "(?<!and) 'Quit' on the screen")

    def test_what_would_check_nothing_is_refused(self):
        for parts in ((), ("",), ("a", "")):
            with self.assertRaisesRegex(ValueError, "would accept any text"):
                Contains(*parts)
        for part in (b"a", None, 3, ["a"]):
            with self.assertRaisesRegex(TypeError, "takes strings and paths"):
                Contains(part)
