import contextlib
import io
import os
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from tests.snapshots.cases import SnapshotCase, snap


class Modes(SnapshotCase):
    def contents(self):
        return [path.read_text() if path.exists() else None for path in (self.file, self.pending)]

    def test_each_mode_with_each_state_of_the_file(self):
        same, other, stale = snap("same"), snap("other"), snap("stale")
        for mode, stored, passes, after in (
            ("new", None, False, [None, same]),
            ("new", other, False, [other, same]),
            ("new", same, True, [same, None]),
            ("always", None, True, [same, None]),
            ("always", other, True, [same, None]),
            ("always", same, True, [same, None]),
            ("no", None, False, [None, stale]),
            ("no", other, False, [other, stale]),
            ("no", same, True, [same, stale]),
        ):
            with self.subTest(mode=mode, stored=stored):
                self.write(self.pending, stale)
                self.file.unlink(missing_ok=True)
                if stored:
                    self.write(self.file, stored)
                self.assertEqual(self.compare("same\n", mode) == "", passes)
                self.assertEqual(self.contents(), after)

    def test_the_default_is_new_but_on_ci_not_even_a_folder_is_made(self):
        os.environ["CI"] = "true"
        self.assertRegex(self.compare("a\n"), r"run: SKYREACH_SNAPSHOTS=new .*\.Notes\.test_it\Z")
        self.assertFalse(self.folder.parent.exists())
        os.environ["CI"] = "false"
        self.assertTrue(self.compare("a\n").endswith(f"snapshots review {self.pending}"))
        self.assertEqual(self.files(), [self.pending.name])

    def test_a_chosen_mode_beats_ci_and_an_unknown_one_is_an_error(self):
        os.environ["CI"] = "true"
        self.assertEqual(self.compare("a", " Always "), "")
        with self.assertRaisesRegex(ValueError, "SKYREACH_SNAPSHOTS='yes'.*new, always, no"):
            self.compare("a", "yes")

    def test_comparison_is_exact(self):
        self.compare("a/b\n", "always")
        for text in ("a/b", "a/b\n\n", "a/b \n", "a/b\r\n", "\na/b\n", "a\\b\n", "A/b\n", "\ufeffa/b\n"):
            with self.subTest(text=ascii(text)):
                self.assertIn("differs", self.compare(text))

    def test_another_kind_of_value_with_the_same_text_differs(self):
        self.compare(1, "always")
        self.assertIn("it was of data, and is now of text", self.compare("1\n"))

    def test_another_tools_pending_file_is_left_alone(self):
        self.write(self.pending, "source: lib.rs\n")
        self.assertIn("no skyreach_testkit header", self.compare("a\n"))
        self.assertEqual(self.compare("a\n", "always"), "")
        self.assertEqual(self.contents(), [snap("a"), "source: lib.rs\n"])

    def test_a_read_only_checkout_still_passes_or_shows_the_diff(self):
        self.write(self.file, snap("a"))
        self.write(self.pending, snap("stale"))
        self.compare("a\n", "no")
        self.folder.chmod(0o555)
        with self.as_ordinary_user():
            same, other = (self.compare(text, "new") for text in ("a\n", "b\n"))
        self.assertEqual(same, "")
        self.assertRegex(other, r"-a\n\+b\n\nThe new snapshot could not be saved")

    def test_a_failed_write_leaves_the_old_snapshot_and_no_litter(self):
        self.write(self.file, snap("old"))
        with mock.patch("os.replace", side_effect=OSError("disk full")), self.assertRaises(OSError):
            self.compare("new", "always")
        self.assertEqual((self.files(), self.file.read_text()), ([self.file.name], snap("old")))

    def test_parallel_writers_never_show_half_a_file(self):
        os.environ["SKYREACH_SNAPSHOTS"] = "always"
        bodies = [letter * 200_000 for letter in "abcd"]
        kind = self.define(test_it=lambda test: test.assertSnapshot(f"{test.body}\n"))

        def write_and_read(body):
            test = kind("test_it")
            test.body = body
            return test.run().wasSuccessful() and self.file.read_text() in map(snap, bodies)

        with contextlib.redirect_stderr(io.StringIO()), ThreadPoolExecutor(4) as pool:
            self.assertTrue(all(pool.map(write_and_read, bodies * 5)))
        self.assertEqual(self.files(), [self.file.name])

    def test_a_large_mismatch_has_a_short_message(self):
        self.compare("old line\n" * 100_000, "always")
        for text in ("new line\n" * 100_000, "x" * 1_000_000):
            self.assertTrue(100 < len(self.compare(text)) < 2000)
