"""``build_once``: one result for a process, readable by all its tests and changed by none."""

import contextlib
import io
import os
import re
import signal
import sys

from skyreach_testkit.builds.finished import program_modes, restore
from skyreach_testkit.system import files
from tests.support import CHECKOUT, ScratchCase, needs_landlock, needs_module, program, skip_unless

PYTEST8 = os.environ.get("PYTEST8_PATH")

SUITE = program("builds/suite.py")
THREE = """
class Three(Case):
    def test_a(self): self.run_tool()
    def test_b(self): self.run_tool()
    def test_c(self): self.run_tool()
"""


class BuildCase(ScratchCase):
    def run_suite(self, tests, *runner, status=0, **env):
        self.write("test_it.py", SUITE + tests)
        done = self.python("-m", *(runner or ["unittest"]), env=env)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def builds(self):
        return (self.project / "builds.log").read_text().splitlines()

    def left(self):
        return sorted(path.name[:-14] for path in self.kept())

    def assertLeftSoon(self, *names):
        """After a process has died, its watcher needs a moment."""

        def is_cleared():
            with contextlib.suppress(FileNotFoundError):  # Older Pythons raise if a folder goes meanwhile.
                return self.left() == sorted(names) and not list(self.base.glob(".caches/run-*"))

        self.wait_until(is_cleared, lambda: f"left: {self.left()} {list(self.base.glob('.caches/run-*'))}")


class Keeping(BuildCase):
    def test_a_function_that_calls_keep_stays_with_what_it_used_until_clean(self):
        done = self.python(self.write("inner.py", program("builds/kept_on_request.py")))
        self.assertRegex(done.stderr, r"Kept on request: .*to look at it\nSandbox preserved at .*/wanted-")
        self.assertEqual(self.left(), ["tool", "wanted"])
        self.assertRegex(self.run_kit("list").stdout, r"builds/wanted-.* build ")
        self.run_kit("clean")
        self.assertEqual(self.left(), [])

    def test_a_kept_copy_keeps_its_build_from_the_run_and_from_clean(self):
        self.python(self.write("inner.py", program("builds/kept_copy.py")))
        self.assertEqual(self.left(), ["copy", "needed"])
        [copy] = self.base.glob("*/copy-*.kit")
        with files.Lock(str(copy), shared=True):  # As a shell holds it.
            self.run_kit("clean")
        self.assertEqual(self.left(), ["copy", "needed"])
        self.run_kit("clean")
        self.assertEqual(self.left(), [])


class Passing(BuildCase):
    def test_it_runs_once_in_a_process_in_an_empty_sandbox_and_goes_at_the_end(self):
        for _ in range(2):
            self.run_suite(THREE)
        self.assertEqual(len(set(self.builds())), 2)
        self.assertEqual([line[-3:] for line in self.builds()], [" []"] * 2)
        self.assertEqual((self.left(), list(self.base.glob(".caches/*/*"))), ([], []))

    def test_threads_get_one_build_and_a_forked_child_removes_nothing(self):
        self.run_suite(program("builds/threads_and_fork.py"))
        self.assertEqual(len(self.builds()), 1)

    @needs_landlock
    def test_commands_read_it_under_an_allow_list_and_cannot_change_it(self):
        self.run_suite(
            program("builds/allow_list.py"),
            SKYREACH_SNAPSHOTS="always",
            TEST_REPO_BASE=str(self.scratch / "far"),
        )
        stored = (self.project / "snapshots/test_it/Closed.test_a.snap").read_text()
        self.assertIn("\nbuilt in [BUILD_2]/tool\n[BUILD]\n", stored)

    def test_a_test_that_has_only_their_paths_tells_builds_apart_and_keeps_them(self):
        self.run_suite(
            program("builds/only_their_paths.py"),
            status=1,
            SKYREACH_SNAPSHOTS="always",
        )
        stored = (self.project / "snapshots/test_it/Later.test_it.snap").read_text()
        self.assertIn("\n[BUILD] [BUILD_2]\n", stored)
        self.assertEqual(self.left(), ["it", "other", "tool"])

    def test_its_processes_end_when_it_returns_and_clean_leaves_it_alone(self):
        printed = self.run_suite(program("builds/daemon.py"))
        self.assertRegex(printed, r"skipped builds/daemon-\d+: in use")


class Failing(BuildCase):
    def test_a_failed_build_is_kept_and_fails_each_test_without_running_again(self):
        printed = self.run_suite(
            """
def tool(sandbox, log=tool):
    log(sandbox)
    sandbox.run(["sh", "-c", "echo no such module >&2; exit 2"], check=True)
"""
            + THREE,
            status=1,
        )
        self.assertEqual((len(self.builds()), self.left()), (1, ["a", "b", "c", "tool"]))
        self.assertEqual(
            len(re.findall(r"(?s)the build 'tool' failed.*?\[stderr\]\nno such module", printed)), 3
        )

    def test_a_skip_skips_each_test_and_a_missed_stub_or_a_loop_fails(self):
        skipping = "def tool(sandbox): raise unittest.SkipTest('no compiler')\n"
        self.assertIn("skipped=3", self.run_suite(skipping + THREE))
        self.assertEqual(self.left(), [])
        for body, message in (
            ("sandbox.stub('cc'); sandbox.run(['cc'])", "no rule of the stub"),
            ("sandbox.build_once(tool)", "asks for its own result"),
        ):
            self.assertIn(message, self.run_suite(f"def tool(sandbox): {body}\n{THREE}", status=1))

    def test_it_stays_for_as_long_as_a_kept_sandbox_that_used_it(self):
        self.run_suite("class Fails(Case):\n    def test_a(self): self.run_tool(); self.fail()", status=1)
        self.assertEqual(self.left(), ["a", "tool"])
        shown = self.run_kit("show").stdout
        self.assertIn("Outcome: failed", shown)
        self.assertIn("built in", self.run_kit(*shown.split(" -m skyreach_testkit ")[-1].split()[:-2]).stdout)
        # Make the build the older of the two.
        build, test = self.kept()
        for suffix in ("", ".kit"):
            os.rename(f"{test}{suffix}", f"{test.parent}/a-{int(test.name[-13:]) + 10**8}{suffix}")
        self.run_kit("clean", "--older-than", "0.001s")
        self.assertTrue(build.exists())
        self.assertIn("Removed 2 sandboxes", self.run_kit("clean").stdout)


class ChangedModes(BuildCase):
    def test_the_next_test_gets_the_programs_as_they_were_built(self):
        self.run_suite(program("builds/changed_modes.py"))

    def test_no_file_outside_the_build_is_changed(self):
        own, swapped, outside, target = (self.write(name, "#!") for name in ("b/own", "b/swapped", "x", "y"))
        os.link(own, self.project / "b/twin")
        os.link(outside, self.project / "b/linked")
        modes = program_modes(str(self.project / "b"))
        swapped.unlink()
        swapped.symlink_to(target)
        for path in (own, outside, target):
            path.chmod(0o600)
        restore(modes)
        self.assertEqual([p.stat().st_mode & 0o777 for p in (own, outside, target)], [0o755, 0o600, 0o600])


NEVER_RUN = program("builds/never_run.py")


@needs_module("pytest")
class NeverRun(BuildCase):
    def test_it_fails_with_the_cure_and_a_function_that_runs_its_work_passes_in_silence(self):
        for runner in (["unittest"], ["pytest", "-k", "fixture", "--tb=short", "-rN"]):
            with self.subTest(runner[0]):
                printed = self.run_suite(NEVER_RUN, *runner, status=1)
                self.assertRegex(printed, r"(?s)Ran 11 tests.*failures=7\)|7 failed, 4 passed")
                self.assertEqual(printed.count("is async, so it never ran: make it a plain function"), 4)
                self.assertEqual(printed.count("so its work never ran: make it a plain function"), 3)
                self.assertEqual(len(re.findall(r"\w+Warning: ", printed)), 1, printed)
                self.assertRegex(printed, "SandboxWarning: .* returned a map, which nothing will run")


class Interruptions(ScratchCase):
    def test_an_error_from_a_signals_handler_is_the_tests_alone_and_the_handler_stays(self):
        def time_limit(number, frame):
            raise TimeoutError

        def slow_at_first(sandbox):
            tries.append(sandbox.path)
            if len(tries) == 1:
                signal.raise_signal(signal.SIGALRM)

        tries = []
        self.addCleanup(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, time_limit))
        box = self.sandbox()
        with contextlib.redirect_stderr(io.StringIO()):
            self.assertRaises(TimeoutError, box.build_once, slow_at_first)
        self.assertEqual(box.build_once(slow_at_first), tries[1])
        self.assertIs(signal.getsignal(signal.SIGALRM), time_limit)

    def test_a_function_that_exits_has_failed_and_is_not_run_again(self):
        def exits(sandbox):
            tries.append(sandbox.path)
            sys.exit(3)

        tries = []
        for _ in range(2):
            self.assertRaisesRegex(AssertionError, "SystemExit: 3", self.sandbox().build_once, exits)
        self.assertEqual(len(tries), 1)


class PytestPlugins(BuildCase):
    @needs_module("pytest_timeout")
    def test_a_build_that_one_tests_timeout_interrupted_is_tried_again_and_one_that_failed_is_not(self):
        printed = self.run_suite(
            program("builds/interrupted_by_a_timeout.py"),
            *("pytest", "-p", "pytest_timeout", "-v", "--tb=short"),
            status=1,
        )
        self.assertEqual(re.findall(r"::test_(\w) PASSED", printed), ["c", "f"], printed)
        self.assertRegex(printed, r"Sandbox preserved at \S+/builds/slow-at-first-")

    # pytest-forked 1.7 can't pass on the reports of pytest 9.2, so there every forked test fails.
    @skip_unless(PYTEST8, "pytest 8 in the folder that PYTEST8_PATH names")
    @needs_module("pytest_forked")
    def test_a_forked_test_leaves_its_build_only_if_it_fails(self):
        printed = self.run_suite(
            program("builds/forked.py"),
            *("pytest", "-p", "pytest_forked"),
            status=1,
            PYTHONPATH=f"{PYTEST8}:{CHECKOUT}",
        )
        self.assertIn("1 failed, 4 passed", printed)
        self.assertLeftSoon("fails", "needed")
