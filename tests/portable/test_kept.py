"""Kept sandboxes, and the commands that read them."""

import json
import os
import re
import subprocess
from pathlib import Path

from tests.portable.support import IS_WINDOWS
from tests.support import PYTHON, ScratchCase, program

# The record and the log of a failed test, as Windows Python wrote them under Wine.
FROM_WINDOWS = Path(__file__).with_name("from_windows")
FAILING = program("portable/failing.py")


class Kept(ScratchCase):
    def printed_by(self, *args):
        done = self.run_kit(*args)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def test_one_from_windows_opens_in_show(self):
        repo = self.base / "notes/edit-1798697223184"
        for name, text in {"notes/a.txt": "one\ntwo", "run": "#!/bin/sh\n", "mine.txt": "x\n"}.items():
            self.write(repo / name, text)
        self.write(f"{repo}.kit/record.json", (FROM_WINDOWS / "record.json").read_text("utf-8"))
        self.write(f"{repo}.kit/commands.log", (FROM_WINDOWS / "commands.txt").read_text("utf-8"))
        shown = self.printed_by("show")
        self.assertIn("  [stdout]\n  saved\n", shown)
        self.assertIn("wrote:\n  modified notes/a.txt\n  deleted  gone.txt\n\nDiffs:\n", shown)
        self.assertIn(" -m unittest test_notes.Notes.test_edit\n", shown)
        if not IS_WINDOWS:
            self.assertRegex(shown, rf" -- python -c .* {re.escape(str(repo))}/notes/a.txt < /dev/null\n")

    def test_a_failure_is_listed_and_shown_and_its_commands_can_be_pasted(self):
        self.write("test_notes.py", FAILING)
        base = self.scratch / "a & b"
        failure = self.python("-m", "unittest", env={"TEST_REPO_BASE": str(base)}).stderr
        [listed] = json.loads(self.printed_by("list", "--json", "--base", base))
        self.assertEqual((listed["outcome"], listed["path"]), ("failed", self.kept(base)[0].as_posix()))

        look = re.search("Look inside: python (.*)", failure)[1]
        self.assertIn(" show " if IS_WINDOWS else " shell ", look)
        shown = self.pasted(f'"{PYTHON}" {look.replace(" shell ", " show ")}')
        self.assertIn("  [stdout]\n  said\n", shown)
        self.assertIn("the layout:\n  modified a/b\n\n", shown)
        rerun = re.search(r"Rerun the test:\n((?:  .*\n)+)", shown)[1]
        self.assertIn("on purpose", self.pasted(" && ".join(rerun.splitlines())))

    def pasted(self, line):
        """Give a line to the system's shell, outside the project, and return all that it prints."""
        env = self.environment(PATH=os.path.dirname(PYTHON) + os.pathsep + os.environ["PATH"])
        done = subprocess.run(
            line, shell=True, cwd=self.scratch, env=env, input="", capture_output=True, text=True
        )
        return done.stdout + done.stderr
