"""The example suite in a copy of the checkout: at another path, changed, and on a poorer system."""

import re
import shutil

from tests.support import CHECKOUT, ScratchCase, needs_program, program

POOR_SYSTEM = program("faults/poor_system.py")


@needs_program("git")
class ExampleElsewhere(ScratchCase):
    def setUp(self):
        super().setUp()
        self.copy = self.scratch / "another checkout's café"
        for part in ("skyreach_testkit", "tests/example_app", "tests/snapshots/test_example"):
            shutil.copytree(CHECKOUT / part, self.copy / part)
        for part in ("pyproject.toml", "tests/__init__.py", "tests/test_example.py"):
            shutil.copy(CHECKOUT / part, self.copy / part)

    def run_in_copy(self, *args):
        # -S hides whatever is installed, as in a bare clone.
        return self.python("-S", *args, cwd=self.copy, env={"PYTHONPATH": "", "CI": "true"})

    def test_passes_at_another_path_with_nothing_installed_and_leaves_nothing(self):
        done = self.run_in_copy("-m", "unittest", "-v", "tests.test_example")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn("skipped", done.stderr)
        self.assertEqual(self.kept(self.copy / ".test-repos"), [])
        self.assertEqual(list(self.tmp.iterdir()), [])

    def test_passes_without_landlock_proc_and_fcntl(self):
        done = self.run_in_copy("-c", POOR_SYSTEM)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(done.stderr.count("commands run without isolation"), 1)
        self.assertEqual(self.kept(self.copy / ".test-repos"), [])

    def test_a_renamed_field_fails_with_a_diff_of_just_that_field(self):
        source = self.copy / "tests/example_app/output.py"
        source.write_text(source.read_text().replace('"schema_version"', '"schemaVersion"'))
        done = self.run_in_copy("-m", "unittest", "tests.test_example.WeaveOutput.test_every_format")
        [report] = [part for part in done.stderr.split("=" * 70) if "format='json'" in part]
        self.assertEqual(
            re.findall(r"(?m)^[-+] .*", report), ['-    "schema_version": 1,', '+    "schemaVersion": 1,']
        )
