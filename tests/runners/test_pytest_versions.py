"""The plugin gives the same verdicts on each version of pytest, whatever parameters a test has."""

import os
import re

from tests.support import CHECKOUT, ScratchCase, needs_module, program, skip_unless

PYTEST7 = os.environ.get("PYTEST7_PATH")
SUITE = program("runners/any_pytest.py")


class Verdicts(ScratchCase):
    def check(self, *folders):
        self.write("test_it.py", SUITE)
        done = self.python(
            "-m", "pytest", "-v", env={"PYTHONPATH": os.pathsep.join([*folders, str(CHECKOUT)])}
        )
        self.assertEqual(
            re.findall(r"(?m)^test_it.py::test_(\w+ [A-Z]+)", done.stdout),
            ["plain FAILED", "request FAILED", "fixture FAILED", "finalizer PASSED", "later PASSED"],
            done.stdout + done.stderr,
        )
        self.assertEqual(len(self.kept()), 3)
        return done.stdout

    @needs_module("pytest")
    def test_only_a_finalizer_that_exists_puts_the_verdict_off(self):
        self.check()

    @skip_unless(PYTEST7, "pytest 7 in the folder that PYTEST7_PATH names")
    def test_on_pytest_7(self):
        self.assertIn("pytest-7.", self.check(PYTEST7))
