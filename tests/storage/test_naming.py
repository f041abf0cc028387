import os
import time

from skyreach_testkit import SKYREACH_LAYOUT, Layout, Sandbox
from skyreach_testkit.storage.paths import REPO_NAME, fit
from tests.properties import for_all
from tests.support import ScratchCase, needs_program


class Names(ScratchCase):
    def test_a_path_is_suite_slug_and_epoch_milliseconds(self):
        path = self.sandbox("Session: happy!", suite="weave.apply").path
        self.assertRegex(str(path.relative_to(self.base)), r"^weave\.apply/session-happy-\d{13}$")
        self.assertAlmostEqual(int(path.name[-13:]) / 1000, time.time(), delta=60)

    def test_from_the_caller(self):
        with Sandbox(project_root=self.project) as box:
            self.assertRegex(str(box.path), r"/naming/from-the-caller-\d{13}$")

    def test_any_title_and_suite_works(self):
        for given, suite, slug in (
            ("", "support", "test"),
            ("x" * 300, "x" * 40, "x" * 60),
            ("日本語", "suite", "test"),
            ("Crème Straße", "creme-strasse", "creme-strasse"),
            ("../x", "x", "x"),
            ("..", "suite", "test"),
            (".git", "git", "git"),
            ("CON", "co_", "con"),
            ("nul.txt", "nu_.txt", "nul-txt"),
            ("-a\0\n\udcff/b. ", "a-b", "a-b"),
        ):
            with self.subTest(ascii(given)), self.new_sandbox(given, suite=given) as box:
                self.assertEqual(box.path.parents[1], self.base)
                # A long temp folder leaves less room.
                self.assertEqual(
                    (box.path.parent.name[:15], box.path.name[:-14][:15]), (suite[:15], slug[:15])
                )
        self.assertEqual(self.kept(), [])

    @for_all(
        lambda st: [
            *[st.text() | st.text("aZ9._-/ ", min_size=50) | st.sampled_from(["CON", "console", "lpt1.x"])]
            * 2,
            st.integers(1, 170),
            st.integers(0, 100),
        ],
        examples=300,
    )
    def test_any_name_is_legal_everywhere_and_fits(self, suite, title, base_length, deepest):
        base = "/" * base_length
        names = fit(base, suite, title, deepest)
        if len(f"{base}/s-2/t-1758158762762") + deepest >= 180:
            self.assertIsNone(names)
            return
        self.assertLess(len(f"{base}/{names[0]}-2/{names[1]}-1758158762762") + deepest, 180)
        self.assertRegex(names[0], r"\A[a-z0-9]([a-z0-9._-]*[a-z0-9_])?\Z")
        self.assertNotRegex(names[0], r"^(con|prn|aux|nul|com\d|lpt\d)(\.|$)")
        self.assertTrue(REPO_NAME.fullmatch(f"{names[1]}-1758158762762"))


class Limit(ScratchCase):
    def use_base_of(self, length):
        os.environ["TEST_REPO_BASE"] = base = f"{self.scratch}/".ljust(length, "b")
        return self.scratch / base

    def longest_path(self, base):
        return max(len(str(path)) for path in base.rglob("*"))

    @needs_program("git")
    def test_slug_and_suite_shrink_until_every_path_fits(self):
        for length, settings in (
            (130, {}),
            (110, {"layout": SKYREACH_LAYOUT.merge({"d/" * 20 + "file": ""})}),
            (100, {"layout": Layout({"~/" + "h" * 45: ""})}),
            (85, {"init_git": True}),
        ):
            base = self.use_base_of(length)
            with self.subTest(length), self.new_sandbox("t" * 300, suite="s" * 300, **settings) as box:
                box.set_clock("2024-01-01T00:00:00Z")
                box.stub("tool").on()
                box.run(["true"], check=True)
                self.assertIn(self.longest_path(base), range(165, 180))

    def test_a_base_or_layout_that_leaves_no_room_is_refused(self):
        for length, layout in ((150, Layout()), (80, Layout({"f" * 100: ""}))):
            base = self.use_base_of(length)
            with self.assertRaisesRegex(ValueError, f"under 180 .* takes {length} .*Set TEST_REPO_BASE"):
                self.sandbox(layout=layout)
            self.assertFalse(base.exists())

    def test_a_short_link_to_a_long_base_leaves_room(self):
        long = self.use_base_of(170)
        long.mkdir()
        self.base.symlink_to(long)
        del os.environ["TEST_REPO_BASE"]
        with self.new_sandbox() as box:
            self.assertEqual(box.path.parents[1], self.base)
        self.assertEqual(self.kept(long), [])
