"""A program's bug shows under the kit just as it does under ``subprocess.run`` on a new account."""

import os
import sys
from unittest import mock

from tests.support import PYTHON, needs_program, program

from .case import BothSides

BUGGY = [PYTHON, "-c", program("differential/buggy.py")]


class HiddenBugs(BothSides):
    def seen(self, args):
        with self.kit_side() as kit, self.plain_side() as plain:
            seen = kit.observe(args)
            self.assertEqual(seen, plain.observe(args))
        return seen

    def test_colour_when_piped(self):
        self.assertIn("\x1b[32m", self.seen([*BUGGY, "colour_when_piped"])["stdout"])

    def test_a_first_run_that_makes_its_folder_without_the_parents(self):
        self.assertEqual(self.seen([*BUGGY, "mkdir_without_parents"])["stderr"], "FileNotFoundError\n")

    def test_a_broken_fallback_for_xdg_config_home(self):
        self.assertIn("~/.config/app", self.seen([*BUGGY, "broken_fallback"])["files"])

    def test_a_width_that_only_columns_gives(self):
        self.assertEqual(self.seen([*BUGGY, "never_asks_the_terminal"])["stderr"], "KeyError\n")

    def test_a_wheel_that_lacks_a_data_file(self):
        site = self.scratch / "site-packages"
        code = "import os; print(os.path.exists(os.path.dirname(__file__) + '/data.txt'))"
        for folder in (site, self.project / "src"):
            self.write(folder / "notes/__init__.py", "")
            self.write(folder / "notes/__main__.py", code)
        self.write("src/notes/data.txt", "")
        # So the package comes after PYTHONPATH, as an installed one does.
        self.write(self.scratch / "start/sitecustomize.py", f"import sys; sys.path.append({str(site)!r})")
        self.machine_has(PYTHONPATH=self.scratch / "start")
        self.enter(mock.patch.object(sys, "path", [*sys.path, str(site)]))
        self.assertEqual(self.seen([PYTHON, "-m", "notes"])["stdout"], "False\n")

    @needs_program("bash")
    def test_output_through_a_process_that_outlives_the_command(self):
        self.assertEqual(self.seen(["bash", "-c", "exec > >(tee log); echo done"])["stdout"], "done\n")

    def test_a_background_worker_that_crashes(self):
        self.assertIn("ZeroDivisionError", self.seen(["sh", "-c", '"$0" -c 1/0 &', PYTHON])["stderr"])

    def test_a_replaced_path_has_no_other_programs(self):
        self.write("bin/gpg-connect-agent", "#!/bin/sh")
        os.environ["PATH"] = f"{self.project}/bin"
        seen = self.seen(["/bin/sh", "-c", "command -v gpg-connect-agent"])
        self.assertEqual(seen["stdout"], f"{self.project}/bin/gpg-connect-agent\n")
