"""A sandbox as format 1 stores it. CI archives outlive releases: add fixtures, and never edit this one."""

import hashlib
import os

from tests.cli.harness import CommandCase, rerun_lines

NAME = "notes/add-1758158762762"
RECORD = r"""{"format": 1, "test": "test_notes.Notes.test_add",
"rerun": {"args": ["-m", "unittest", "test_notes.Notes.test_add"],
 "cwd": "/ci-job", "import_root": "/ci-job/tests"},
"project": "/ci-job", "repo": "/ci-job/.test-repos/notes/add-1758158762762", "isolated": true,
"layout": {
 "a.txt": "file:87428fc522803d31065e7bce3cf03fe475096631e5e07bbd7a0fde60c4cf25c7",
 "b.txt": "file:0263829989b6fd954f72baaf2fc64bc2e2f01d692d4de72986ea808f6e99813f",
 "c.txt": "file:a3a5e715f0cc574a73c3f9bebb6bc24f32ffd5b67b387244c2c909da779a1478"},
"outcome": "failed", "failure": "AssertionError: expected exit code 0, got 3\n",
"env": {"NOTES_DIR": "{repo}/notes", "X_*": null}, "withheld_env": ["API"], "advice": null, "ended": true,
"commands": [
  {"args": ["/ci-tools/sh", "/ci-job/notes.sh", "/ci-job/.test-repos/notes/add-1758158762762/a.txt",
   "/srv/ci-job/x", "/ci-job.old/x"], "cwd": "", "input": "hi\n", "input_size": 3,
   "env": {"NOTES_DIR": "{repo}/notes", "X_*": null}, "withheld_env": ["API"], "imports_project": false,
   "clock": "2020-01-01T00:00:00+00:00", "stubs": ["gh"], "exit_code": 3, "duration": 0.0054}
]}
"""
FILES = {
    ".skyreach-test-root": "",
    "notes/.skyreach-test-root": "",
    f"{NAME}/a.txt": "hi\n",
    f"{NAME}/c.txt": "c\n",
    f"{NAME}.kit/record.json": RECORD,
    f"{NAME}.kit/commands.log": "$ sh notes.sh\n[stderr]\nno\n[exit 3 after 0.01 s]\n",
}


class Format1(CommandCase):
    def setUp(self):
        super().setUp()
        for name, text in FILES.items():
            self.write(self.base / name, text)

    def test_it_lists_and_cleans(self):
        [item] = self.kit("list", "--json").json()
        self.assertEqual(
            [item[key] for key in ("name", "test", "outcome", "problem")],
            [NAME, "test_notes.Notes.test_add", "failed", None],
        )
        self.assertIn(f"removed {NAME}", self.kit("clean", "--older-than", "0s").stdout)

    def test_clean_removes_the_short_link_that_a_killed_test_of_version_0_1_left(self):
        target = f"{self.base / NAME}.kit/tmp"
        link = self.tmp / f"srk-{hashlib.sha256(target.encode()).hexdigest()[:12]}"
        os.mkdir(target)
        link.symlink_to(target)
        self.kit("clean")
        self.assertFalse(link.is_symlink())

    def test_it_shows(self):
        shown = self.kit("show").stdout
        self.assertIn("Failure:\n  AssertionError: expected exit code 0, got 3\n", shown)
        self.assertIn("  $ sh notes.sh\n  [stderr]\n  no\n", shown)
        self.assertIn("layout:\n  modified a.txt\n  deleted  b.txt\n\n", shown)

    def test_it_reruns_in_this_machines_project(self):
        self.write("notes.sh", 'cat - "$1"; echo "$2 $3 $NOTES_DIR ${X_1-unset} $SOURCE_DATE_EPOCH"')
        self.write(
            "tests/test_notes.py",
            "import unittest\nclass Notes(unittest.TestCase):\n    def test_add(self): print('reran')",
        )
        test, command = rerun_lines(self.kit("show").stdout)
        self.assertEqual(self.paste(test).stdout, "reran\n")
        self.assertEqual(
            self.paste(command, env={"X_1": "set"}).stdout,
            f"hi\nhi\n/srv/ci-job/x /ci-job.old/x {self.base / NAME}/notes unset 1577836800\n",
        )

    def test_it_opens_after_an_editor_added_a_bom_crlf_and_a_field(self):
        edited = RECORD.replace('"format": 1,', '"format": 1, "later": [],').replace("\n", "\r\n")
        (self.base / f"{NAME}.kit/record.json").write_bytes(edited.encode("utf-8-sig"))
        self.assertIn("Outcome: failed", self.kit("show").stdout)
