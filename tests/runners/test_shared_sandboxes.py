"""A sandbox that is open around a test that fails is kept, and is in that test's report."""

import json
import re
import sys
import unittest

from tests.runners.test_outcomes import PYTEST8
from tests.support import CHECKOUT, ScratchCase, needs_module, program, skip_unless

PLUGIN = ("-p", "skyreach_testkit.pytest_plugin")
SERVER = program("runners/shared/server.py")
CASES = program("runners/shared/cases.py")
KEPT = ["2", "broken", "cleanup", "mixin", "plain", "subtest"]
FUNCTIONS = program("runners/shared/functions.py")


class SharedCase(ScratchCase):
    def run_suite(self, suite, *args, **options):
        self.write("test_inner.py", SERVER + suite)
        done = self.python("-m", *args, **options)
        self.report = done.stdout + done.stderr
        self.assertNotIn("INTERNALERROR", self.report)

    def assertKept(self, slugs):
        """Each of these is kept, and is named once in the report."""
        self.assertEqual(sorted(path.name[:-14] for path in self.kept()), slugs, self.report)
        named = re.findall(r"Sandbox preserved at (.*)/\n", self.report)
        self.assertCountEqual(named, map(str, self.kept()), self.report)

    def check_cases(self, *args, **options):
        self.run_suite(CASES, *args, **options)
        self.assertKept(KEPT)
        for name in ("Plain", "Mixin"):
            running = rf"served-earlier\n\[this test began here\]\nserved-{name}\n\[still running after .*\]"
            self.assertRegex(self.report, rf"{running}\n\n\$ echo client-{name}\n")
        for command in ("'could not start'", "in-cleanup", "in-subtest"):
            self.assertEqual(self.report.count(f"$ echo {command}\n"), 1, self.report)
        self.assertNotRegex(self.report, "client-(earlier|later)")


class Unittest(SharedCase):
    def test_reports_stand_beside_their_failures_and_the_record_names_the_test(self):
        self.check_cases("unittest", "-b")
        [entry] = [each for each in self.report.split("=" * 70) if "FAIL: test_2 (test_inner.Plain" in each]
        self.assertRegex(entry, r"(?s)In the sandbox that enter opened:.*preserved at \S*/plain-")
        listed = {each["name"][6:-14]: each for each in json.loads(self.run_kit("list", "--json").stdout)}
        self.assertEqual(listed["plain"]["test"], "test_inner.Plain.test_2")
        self.assertEqual([listed[name]["outcome"] for name in ("plain", "broken")], ["failed", "error"])
        self.assertRegex(
            self.run_kit("show", listed["plain"]["name"]).stdout,
            r"(?s)Plain.test_2 failed while this sandbox was open:.*in the body.*client-earlier.*"
            r"\[test_inner.Plain.test_2 failed here\].*client-later.*-m unittest test_inner.Plain.test_2\n",
        )

    def test_a_module_that_many_tests_fail_in(self):
        suite = (
            "def setUpModule(): enter(unittest.addModuleCleanup, 'module')\nclass Many(unittest.TestCase):\n"
        )
        self.run_suite(suite + "".join(f"    def test_{n}(self): 1 / 0\n" for n in range(7)), "unittest")
        self.assertEqual((len(self.kept()), self.report.count("Sandbox preserved at")), (1, 7))
        shown = self.run_kit("show").stdout
        self.assertEqual(shown.count("ZeroDivisionError"), 5)
        self.assertRegex(shown, r"These failed too:\s+test_inner.Many.test_5\s+test_inner.Many.test_6")

    @unittest.skipIf(sys.version_info < (3, 11), "enterContext came with Python 3.11")
    def test_enter_context_keeps_only_the_sandbox_of_the_test_that_fails(self):
        suite = program("runners/shared/enter_context.py")
        self.run_suite(suite, "unittest")
        self.assertKept(["fails"])
        self.assertRegex(self.report, r"(?s)in the body.*served-word.*Sandbox preserved at")

    def test_the_mixin_finds_a_sandbox_that_was_opened_on_import(self):
        suite = "import atexit\nenter(atexit.register, 'import')\n"
        self.run_suite(suite + "class A(SandboxTestCase):\n    def test_a(self): 1 / 0", "unittest")
        self.assertKept(["a", "import"])

    def test_a_server_that_dies_and_a_daemon_are_reported_after_many_commands(self):
        suite = program("runners/shared/late_output.py")
        self.run_suite(suite, "unittest")
        self.assertRegex(self.report, r"(?s)last-words\n\[exit 3.*later stdout of .*from the daemon")
        self.assertNotRegex(self.report, r"\$ true|earlier command")

    def test_a_server_that_one_failure_has_shown_is_in_the_next_report_too(self):
        suite = program("runners/shared/timeout.py")
        self.run_suite(suite, "unittest")
        self.assertEqual(self.report.count("[still running"), 2, self.report)

    @needs_module("django")
    def test_django_can_still_pickle_its_result(self):
        suite = program("runners/shared/pickled_result.py")
        self.run_suite(suite, "unittest", "test_inner.A")
        self.assertIn("\nOK", self.report)

    @needs_module("unittest_parallel")
    def test_a_failure_keeps_nothing_of_another_thread(self):
        suite = program("runners/shared/threads.py")
        self.run_suite(suite, "unittest_parallel", "--thread", "-j", "2", "--level", "class")
        self.assertKept(["bad", "own-bad"])

    def test_a_suite_inside_a_test_keeps_nothing_of_that_test_and_results_are_left_as_found(self):
        suite = program("runners/shared/nested_run.py")
        self.run_suite(suite, "unittest")
        self.assertIn("\nOK", self.report)
        self.assertEqual([path.name[:-14] for path in self.kept()], ["inner"])

    def test_the_end_of_a_test_closes_a_block_whose_exit_was_interrupted_at_once(self):
        suite = program("runners/shared/alarm.py")
        self.run_suite(suite, "unittest")
        self.assertIn("FAILED (errors=1)", self.report)
        self.assertKept(["alarmed"])


@needs_module("pytest")
class Pytest(SharedCase):
    def check_functions(self, *args, **options):
        self.run_suite(FUNCTIONS, "pytest", *args, **options)
        self.assertEqual([path.name[:-14] for path in self.kept()], ["module", "teardown"], self.report)
        self.assertRegex(self.report, r"served-failing\n\[still running after .*\n\n\$ echo client-failing")
        self.assertEqual(self.report.count("$ echo in-teardown"), 1)
        self.assertNotIn("client-earlier", self.report)
        self.assertRegex(self.run_kit("list").stdout, r"inner/module-\d+ +test_inner.py::test_fails +failed")

    def test_cases_with_the_plugin(self):
        self.check_cases("pytest", *PLUGIN)

    def test_cases_without_it(self):
        self.check_cases("pytest")

    def test_fixtures_with_the_plugin(self):
        self.check_functions(*PLUGIN)

    def test_fixtures_without_it(self):
        self.check_functions()

    @skip_unless(PYTEST8, "pytest 8 in the folder that PYTEST8_PATH names")
    def test_eight(self):
        self.check_functions(*PLUGIN, env={"PYTHONPATH": f"{PYTEST8}:{CHECKOUT}"})

    def test_ctrl_c_keeps_it(self):
        self.run_suite(FUNCTIONS + "def test_stop(shared): raise KeyboardInterrupt", "pytest", "-k", "stop")
        self.assertKept(["module"])
