"""``SKYREACH_SNAPSHOTS=all``, and the names of subtests' snapshots."""

import dataclasses
import datetime
import decimal
import enum

from tests.snapshots.cases import SnapshotCase, snap


class Format(enum.Enum):
    JSON, TEXT = "j", "t"


@dataclasses.dataclass
class Point:
    x: int
    y: int


def each(values):
    def body(test):
        for value in values:
            with test.subTest(v=value):
                test.assertSnapshot(f"{getattr(value, 'name', value)}\n")

    return body


class All(SnapshotCase):
    def test_one_run_proposes_every_snapshot_and_fails(self):
        failure = self.attempt(lambda test: [test.assertSnapshot(name, name) for name in "abc"], "all")
        self.assertEqual(self.files(), [f"Notes.test_it.{name}.snap.new" for name in "abc"])
        self.assertEqual(failure.count("there is no snapshot"), 3)
        self.assertEqual(len(self.kept()), 1)

    def test_it_passes_once_they_hold_and_a_skip_hides_nothing(self):
        self.compare("a", "always")
        self.assertEqual(self.compare("a", "all"), "")
        self.assertIn("differs", self.attempt(lambda t: (t.assertSnapshot("b"), t.skipTest("no")), "all"))

    def test_a_block_fails_at_its_end(self):
        self.write(
            "app.py",
            """
            from skyreach_testkit import Sandbox
            with Sandbox() as sandbox:
                sandbox.assert_snapshot("a")
                print("went on")
            """,
        )
        done = self.python("app.py", env={"SKYREACH_SNAPSHOTS": "all"})
        self.assertEqual((done.returncode, done.stdout), (1, "went on\n"))
        self.assertIn("AssertionError: there is no snapshot", done.stderr)


class Subtests(SnapshotCase):
    def test_the_order_of_the_loop_does_not_matter(self):
        noon = datetime.datetime(2026, 7, 11, 12, tzinfo=datetime.timezone.utc)
        values = [*Format, noon.date(), noon, noon.replace(hour=13), b"ab", b"\xff", decimal.Decimal("1.5")]
        values += [datetime.date(2026, 7, 12), decimal.Decimal(2), Point(1, 2), Point(2, 1), {3}, {4}]
        self.assertEqual(self.attempt(each(values), "always"), "")
        self.assertEqual(self.attempt(each(values[::-1]), "no"), "")
        for label in ("Format.JSON", "2026-07-11", "2026-07-11T130000+0000", "ab", "1.5", "2+1"):
            self.assertIn(f"Notes.test_it.v={label}.snap", self.files())

    def test_the_names_of_version_0_1_are_found_and_always_moves_them(self):
        self.write(self.folder / "Notes.test_it.v=Format.snap", snap("JSON"))
        old = self.write(self.folder / "Notes.test_it.v=Format.2.snap", snap("other"))
        self.assertIn(f"{old} differs", self.attempt(each(Format), "no"))
        old.write_text(snap("TEXT"))
        self.assertEqual(self.attempt(each(Format), "no"), "")
        self.assertEqual(self.attempt(each(Format), "always"), "")
        self.assertEqual(self.files(), [f"Notes.test_it.v={value}.snap" for value in Format])
