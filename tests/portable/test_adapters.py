"""The ways into a sandbox, the line that runs a test again, and the paths that a test gives."""

import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

from skyreach_testkit import get_repo_path, get_repo_root
from tests.portable.support import only_on_windows, python
from tests.support import ScratchCase, needs_module, program

CASE = program("portable/story_case.py")
FUNCTIONS = program("portable/story_functions.py")


class Runners(ScratchCase):
    def rerun(self):
        """Have the system's shell run the line that ``show`` gives, and return the output."""
        shown = self.run_kit("show").stdout
        [line] = re.findall(r"Rerun the test:\n +(.*)", shown)
        env = self.environment(PATH=os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
        done = subprocess.run(
            line, shell=True, cwd=self.project, env=env, input="", capture_output=True, encoding="utf-8"
        )
        return done.stdout + done.stderr

    def test_unittest_keeps_only_the_failure(self):
        self.write("my tests/test_story.py", CASE)
        done = self.python("-m", "unittest", "discover", "-s", "my tests")
        self.assertIn("FAILED (failures=1)", done.stderr)
        [kept] = self.kept()
        self.assertRegex(kept.as_posix(), r"/story/fails-\d{13}$")
        self.assertRegex(done.stderr, f"Sandbox preserved at .*{kept.name}/")
        self.assertRegex(self.rerun(), r"Ran 1 test .*\s+FAILED \(failures=1\)")

    @needs_module("pytest")
    def test_pytest_keeps_only_the_failure(self):
        self.write("tests/test_story.py", FUNCTIONS)
        done = self.python("-m", "pytest", "-q")
        self.assertIn("1 failed, 3 passed", done.stdout)
        [kept] = self.kept()
        self.assertRegex(done.stdout, f"Sandbox preserved at .*{kept.name}/")
        self.assertIn("1 failed in", self.rerun())

    @needs_module("pytest")
    def test_a_path_as_a_parameter_names_the_same_snapshot_on_every_system(self):
        self.write(
            "test_story.py",
            program("portable/path_as_parameter.py"),
        )
        self.python("-m", "pytest", "-q", env={"SKYREACH_SNAPSHOTS": "always"})
        self.assertEqual(
            [path.name for path in self.project.rglob("*.snap")], ["test_it.cases-new-dd66838e.snap"]
        )


class Resolver(ScratchCase):
    def test_it_follows_the_variable_or_finds_the_project(self):
        (self.project / "sub").mkdir()
        os.chdir(self.project / "sub")
        self.assertEqual(get_repo_root(), self.project)
        with mock.patch.dict(os.environ, REPO_ROOT=self.tmp.as_posix()):
            self.assertEqual(get_repo_path("data/a", "b"), self.tmp / "data" / "a" / "b")
            for outside in (os.path.join("..", "x"), "/x"):
                self.assertRaises(ValueError, get_repo_path, outside)


class GivenPaths(ScratchCase):
    def cwd_of(self, box, **options):
        return Path(box.run(python("import os; print(os.getcwd())"), **options).stdout.strip())

    def assertRefused(self, box, path):
        with self.subTest(path):
            self.assertRaisesRegex(ValueError, "outside the sandbox", box.write, os.path.join(path, "f"), "")
            self.assertRaisesRegex(ValueError, "outside the sandbox", box.run, python("pass"), cwd=path)

    def test_inside(self):
        box = self.sandbox()
        for folder, real in (("a/b", box.path / "a/b"), ("~/c", box.home / "c"), (box.tmp, box.tmp)):
            self.assertEqual(box.write(Path(folder, "f.txt"), "x\n"), real / "f.txt")
            self.assertEqual((real / "f.txt").read_bytes(), b"x\n")
            self.assertEqual(self.cwd_of(box, cwd=Path(folder)), real)

    def test_outside(self):
        box = self.sandbox()
        for path in ("..", Path("a/../.."), Path("~/../../.."), self.project, f"{box.path}-twin"):
            self.assertRefused(box, path)

    @only_on_windows
    def test_other_spellings_of_the_outside(self):
        box = self.sandbox()
        without_drive = os.path.splitdrive(self.project)[1]
        for path in (
            "a/..\\..",
            without_drive,
            f"{box.path.drive}..",
            "Q:",
            "Q:\\",
            f"\\\\?\\{self.project}",
        ):
            self.assertRefused(box, path)

    @only_on_windows
    def test_other_spellings_of_the_inside(self):
        box = self.sandbox()
        for path in (str(box.path).swapcase(), box.path.as_posix(), f"\\\\?\\{box.path}"):
            with self.subTest(path):
                box.write(os.path.join(path, "sub", "f"), path)
                self.assertEqual((box.path / "sub/f").read_text(encoding="utf-8"), path)
                self.assertEqual(self.cwd_of(box, cwd=os.path.join(path, "SUB")), box.path / "sub")

    @only_on_windows
    def test_a_name_that_is_no_file_is_refused(self):
        box = self.sandbox()
        for name in ("NUL", "sub/con.txt", "a.txt:stream"):
            with self.subTest(name):
                self.assertRaises(ValueError, box.write, name, "x")

    def test_commands_follow_the_test_into_the_sandbox_and_it_is_still_removed(self):
        with self.new_sandbox() as box:
            folder = box.write("sub/", None)
            os.chdir(str(folder).upper() if sys.platform == "win32" else folder)
            self.assertEqual(self.cwd_of(box), folder)
        self.assertEqual(self.kept(), [])
