"""The workers of one run of pytest-xdist or unittest-parallel share their builds."""

import os
import re

from tests.builds.test_build_once import THREE, BuildCase
from tests.support import needs_module, program

# ``meet`` returns once two workers have called it, so each test of a pair is in a worker of its own.
PAIR = program("builds/parallel/pair.py")


class UnderEitherRunner:
    def run_pair(self, code, failures=0, **env):
        return self.run_suite(PAIR + code, *self.runner, status=self.status_for(failures), **env)

    def test_one_worker_builds_for_all_and_another_run_builds_again(self):
        code = program("builds/parallel/nested.py")
        for run in "12":
            self.run_pair(code, RUN=run, SKYREACH_SNAPSHOTS="always")
            self.assertEqual(len(set(self.builds())), int(run), self.builds())
            self.assertLeftSoon()
        for name in "ab":
            stored = (self.project / f"snapshots/test_it/Pair.test_{name}.snap").read_text()
            self.assertIn("built in [BUILD_2]/tool", stored)

    def test_a_failure_reaches_each_worker_with_its_transcript_and_no_secret_is_written(self):
        code = program("builds/parallel/broken.py")
        printed = self.run_pair(code, failures=2, MY_TOKEN="made-up-value")
        self.assertEqual(len(self.builds()), 1)
        found = re.findall(
            r"(?s)Error: the build 'broken' failed.*?\[stderr\]\s+(?:E\s+)?no such module", printed
        )
        self.assertGreaterEqual(len(found), 2, printed)
        self.assertNotIn("made-up-value", (self.project / "note").read_text())
        self.assertLeftSoon("a", "b", "broken")

    def test_functions_of_one_name_never_share_and_go_before_the_build_that_they_need(self):
        self.run_pair(program("builds/parallel/one_name.py"))
        self.assertEqual(len(self.builds()), 1)
        self.assertLeftSoon()


@needs_module("xdist")
class Xdist(UnderEitherRunner, BuildCase):
    runner = ("pytest", "-n", "2", "--tb=short")

    def status_for(self, failures):
        return min(failures, 1)

    def test_a_worker_that_dies_while_building_does_not_block_the_other(self):
        code = program("builds/parallel/dies_while_building.py")
        self.assertIn("1 failed, 1 passed", self.run_pair(code, failures=1))
        self.assertEqual(len(self.builds()), 2)

    def test_a_runner_that_a_test_starts_is_a_separate_run(self):
        self.run_pair(program("builds/parallel/inner_runner.py"))
        self.assertEqual(len(self.builds()), 2)

    def test_two_runs_at_once_build_their_own_although_the_user_gave_them_one_name(self):
        self.runner = (*self.runner, "--testrunuid", "same")
        self.run_pair(program("builds/parallel/same_run_name.py"))
        self.assertEqual(len(self.builds()), 2)

    def test_pytests_own_skip_and_xfail_reach_each_worker(self):
        printed = self.run_suite(
            PAIR + program("builds/parallel/skip_and_xfail.py"),
            *self.runner,
            "-rsx",
        )
        self.assertRegex(printed, r"(?s)no compiler.*a known bug.*1 skipped, 1 xfailed")
        self.assertEqual(len(self.builds()), 2)

    def test_a_worker_on_another_machine_builds_its_own(self):
        self.run_pair(program("builds/parallel/another_machine.py"))
        self.assertEqual(len(self.builds()), 2)


@needs_module("unittest_parallel")
class UnittestParallel(UnderEitherRunner, BuildCase):
    runner = ("unittest_parallel", "-j", "2", "--level", "test")

    def status_for(self, failures):
        return failures

    def test_a_worker_that_starts_after_the_first_has_exited_finds_the_build(self):
        self.run_suite(THREE, "unittest_parallel", "-j", "1", "--level", "test", "--disable-process-pooling")
        self.assertEqual(len(self.builds()), 1 if os.path.exists("/proc/self") else 3)
        self.assertLeftSoon()

    def test_without_file_locks_each_worker_builds_its_own(self):
        self.run_pair("""
from skyreach_testkit.system.posix import files
files.take_lock = lambda *args, **options: None
def body(case, name): case.run_tool()
""")
        self.assertEqual(len(self.builds()), 2)

    def test_a_skip_reaches_each_worker(self):
        code = """
def skipping(sandbox): tool(sandbox); raise unittest.SkipTest("no compiler")
def body(case, name): case.build_once(skipping)
"""
        self.assertRegex(self.run_pair(code), "skipped=2")
        self.assertEqual(len(self.builds()), 1)

    def test_it_stays_for_a_test_that_failed_in_any_worker(self):
        code = program("builds/parallel/fails_in_one_worker.py")
        self.run_pair(code, failures=1)
        self.assertLeftSoon("b", "tool")

    def test_builds_that_ask_for_each_other_from_two_workers_fail_and_do_not_hang(self):
        code = """
def a(sandbox): meet("building"); sandbox.build_once(b)
def b(sandbox): meet("building"); sandbox.build_once(a)
def body(case, name): case.build_once(globals()[name])
"""
        self.assertIn("asks for its own result", self.run_pair(code, failures=2))

    def test_a_worker_that_comes_late_gets_the_modes_that_were_built(self):
        self.run_pair(program("builds/parallel/comes_late.py"))

    def test_a_reloaded_module_has_another_function(self):
        self.write("reloaded.py", "def build(sandbox): pass")
        self.run_pair("""
import importlib, reloaded
def body(case, name):
    first = case.build_once(reloaded.build)
    assert case.build_once(importlib.reload(reloaded).build) != first
""")
