"""A failed check's traceback ends in the test, under either runner."""

from tests.support import ScratchCase, needs_module, program

SUITE = program("checks/failing_checks.py")
MISUSE = program("checks/misuse.py")


class Tracebacks(ScratchCase):
    def test_unittest(self):
        self.write("test_it.py", SUITE)
        printed = self.python("-m", "unittest").stderr
        self.assertIn("failures=4", printed)
        self.assertNotRegex(printed, r"skyreach_testkit/\S+\.py")

    @needs_module("pytest")
    def test_pytest(self):
        self.write("test_it.py", SUITE)
        self.write("test_misuse.py", MISUSE)
        printed = self.python("-m", "pytest").stdout
        self.assertIn("8 failed", printed)
        self.assertNotRegex(printed, r"skyreach_testkit/\S+\.py")
