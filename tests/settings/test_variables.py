import os

from skyreach_testkit.settings import variables
from tests.support import ScratchCase


class Settings(ScratchCase):
    def check(self, variable, read, expected):
        for value, wanted in expected.items():
            with self.subTest(value):
                os.environ[variable] = value
                self.assertEqual(read(), wanted)

    def test_the_base_is_absolute_or_under_the_project(self):
        self.assertEqual(variables.base_folder(self.project), self.base)
        expected = {"": self.base, " ": self.base, "a/B": self.project / "a/B", "~/x": self.home / "x"}
        expected[str(self.tmp)] = self.tmp
        self.check("TEST_REPO_BASE", lambda: variables.base_folder(self.project), expected)

    def test_keeping_takes_the_usual_words_in_any_case(self):
        self.assertFalse(variables.keep_passing("KEEP_TEST_REPOS"))
        yes, no = ("1", "true", " YES ", "On"), ("0", "False", "no", "off", "", " ")
        expected = {value: value in yes for value in yes + no}
        self.check("MY_KEEP", lambda: variables.keep_passing("MY_KEEP"), expected)

    def test_isolation_is_auto_unless_chosen(self):
        expected = {"": "auto", "auto": "auto", " Required": "required", "OFF": "off"}
        self.check("SKYREACH_ISOLATION", variables.isolation_mode, expected)

    def test_snapshots_are_not_written_on_ci_unless_chosen(self):
        self.check(
            "CI", variables.snapshot_mode, {"": "new", "False": "new", "woodpecker": "no", "true": "no"}
        )
        expected = {" ": "no", "New": "new", "always ": "always", "no": "no"}
        self.check("SKYREACH_SNAPSHOTS", variables.snapshot_mode, expected)

    def test_an_unknown_value_names_the_variable_and_the_valid_ones(self):
        for variable, read, valid in (
            ("KEEP", lambda: variables.keep_passing("KEEP"), "1, true, yes, on, 0, false, no, off"),
            ("SKYREACH_ISOLATION", variables.isolation_mode, "auto, required, off"),
            ("SKYREACH_SNAPSHOTS", variables.snapshot_mode, "new, always, no"),
        ):
            os.environ[variable] = "Maybe"
            self.assertRaisesRegex(ValueError, f"{variable}='Maybe' .*{valid}$", read)

    def test_a_bad_value_stops_a_sandbox_before_anything_is_made(self):
        os.environ["KEEP_TEST_REPOS"] = "maybe"
        self.assertRaisesRegex(ValueError, "KEEP_TEST_REPOS", self.sandbox)
        self.assertFalse(self.base.exists())
