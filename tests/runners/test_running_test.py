"""What the kit can tell of the running test, judged by inner suites."""

from tests.support import ScratchCase, needs_module, program

CASES = program("runners/telling_cases.py")
FUNCTIONS = program("runners/telling_functions.py")
TOLD = ["setUp 00", "setUp 10", "plain 01", "cleanup 00", "method 11", "class 11"]


class RunningTest(ScratchCase):
    def check(self, args, told):
        printed = self.python("-m", *args).stdout
        self.assertEqual([each for each in told if f"<{each}>" not in printed], [], printed)

    def test_under_unittest(self):
        self.write("test_inner.py", CASES)
        self.check(["unittest"], TOLD)

    @needs_module("pytest")
    def test_under_pytest(self):
        self.write("test_inner.py", CASES + FUNCTIONS)
        self.check(["pytest", "-s"], [*TOLD, "marked 11", "condition 01", "fixture 00", "added 11"])
        self.check(["pytest", "-s", "--runxfail"], ["marked 01"])


@needs_module("pytest")
class Beginning(ScratchCase):
    def test_a_test_begins_after_all_wider_fixtures_and_before_its_own(self):
        self.write("test_inner.py", program("runners/beginnings.py"))
        for args in (
            ["unittest"],
            ["pytest", "-p", "skyreach_testkit.pytest_plugin"],
            ["pytest", "-k", "not lazy"],
        ):
            done = self.python("-m", *args)
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
