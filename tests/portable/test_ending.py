"""A command's processes end with its timeout, its test, or the test's process. No other process does."""

import os
import subprocess
import time
import unittest
from unittest import mock

from skyreach_testkit import CommandTimeout
from tests.portable.support import IS_WINDOWS, only_on_windows, python
from tests.support import PYTHON, ScratchCase, is_running, needs_program, program

follows_daemons = unittest.skipUnless(
    IS_WINDOWS or os.path.exists("/proc/self"), "needs /proc or job objects"
)

# It starts a child that keeps the pipes and a file, and prints both ids once that child is ready.
PARENT = program("portable/parent.py")


class EndingCase(ScratchCase):
    def assertGone(self, ids):
        self.assertEqual(len(ids), 2)
        if not IS_WINDOWS and not os.path.exists("/proc/self"):  # There the kit can only send the signal.
            self.wait_until(lambda: not any(map(is_running, ids)))
        self.assertEqual(list(filter(is_running, ids)), [])


class Ending(EndingCase):
    def test_a_timeout_of_run_ends_the_program(self):
        with self.assertRaisesRegex(CommandTimeout, r"\[timed out after"):
            self.sandbox().run(python("import time; time.sleep(120)"), timeout=0)

    def test_a_timeout_ends_the_whole_tree_and_nothing_else(self):
        sandbox = self.sandbox()
        stranger = self.enter(subprocess.Popen(python("import sys; sys.stdin.read()"), stdin=subprocess.PIPE))
        sibling = sandbox.spawn(python("input()"))
        process = sandbox.spawn(python(PARENT, "stay"))
        process.expect("\n")
        with self.assertRaises(CommandTimeout):
            process.wait(0.01)
        self.assertGone(process.stdout.split())
        self.assertEqual((stranger.poll(), sibling.poll()), (None, None))

    def test_a_daemon_that_keeps_the_pipes_lasts_as_long_as_the_test(self):
        with self.new_sandbox() as sandbox:
            ids = sandbox.run(python(PARENT), input=bytes(1_000_000)).stdout.split()
            sandbox.run(python(""))
            self.assertTrue(is_running(ids[1]))
        self.assertGone(ids)
        self.assertEqual(self.kept(), [])

    @only_on_windows
    def test_a_daemon_may_break_away_from_its_job_and_still_ends_with_the_test(self):
        start = (
            "import subprocess, sys; flags = subprocess.CREATE_BREAKAWAY_FROM_JOB; "
            "print(subprocess.Popen(sys.argv[1:], creationflags=flags).pid)"
        )
        with self.new_sandbox() as sandbox:
            pid = int(sandbox.run(python(start, *python("import time; time.sleep(120)")), check=True).stdout)
            self.assertTrue(is_running(pid))
        self.assertFalse(is_running(pid))

    def test_a_daemon_may_print_on_and_the_report_has_the_last_of_it(self):
        daemon = program("portable/late_printer.py")
        start = (
            "import subprocess, sys; subprocess.Popen([sys.executable, '-c', sys.argv[1]], stdout=sys.stdout)"
        )
        with self.failing_sandbox("on purpose") as sandbox:
            sandbox.run(python(start, daemon))
            sandbox.write("go", "")
            self.wait_until((sandbox.path / "printed").exists)
            self.fail("on purpose")
        self.assertIn("x\nlast\nwords", self.message + self.printed)

    def test_the_end_of_the_test_ends_a_spawned_tree(self):
        with self.new_sandbox() as sandbox:
            process = sandbox.spawn(python(PARENT, "stay"))
            process.expect("\n")
        self.assertGone(process.stdout.split())
        self.assertEqual(self.kept(), [])

    def test_ctrl_c_ends_the_tree_and_reaches_the_test(self):
        self.assertScriptPasses(program("portable/interrupted.py", PARENT=PARENT))

    @follows_daemons
    def test_the_death_of_the_tests_process_ends_its_commands(self):
        script = program("portable/waits_to_be_killed.py", PARENT=PARENT)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(python(script), cwd=self.project, env=self.environment(), **pipes) as runner:
            ids = runner.stdout.readline().decode().split()
            self.assertEqual(list(map(is_running, ids)), [True, True])
            runner.kill()
        self.wait_until(lambda: not any(map(is_running, ids)))


@only_on_windows
class JobObjects(EndingCase):
    def test_clean_removes_the_build_of_a_process_that_died(self):
        script = program("portable/dies_with_a_build.py")
        self.assertEqual(self.python(self.write("dies.py", script)).returncode, 9)
        self.assertEqual(len(list(self.base.rglob("made"))), 2)
        self.assertEqual(self.run_kit("clean").returncode, 0)
        self.assertEqual(list(self.base.rglob("made")), [])

    def test_a_daemon_without_console_parent_or_environment_is_ended_and_named(self):
        with self.failing_sandbox("on purpose") as sandbox:
            ids = sandbox.run(python(PARENT, "hide")).stdout.split()
            self.assertTrue(is_running(ids[1]))
            self.fail("on purpose")
        self.assertGone(ids)
        self.assertIn(f"[ended process {ids[1]}: {os.path.basename(PYTHON)}]", self.message + self.printed)

    @needs_program("node")
    def test_a_detached_child_of_node_is_ended_although_node_has_a_job_of_its_own(self):
        code = """
            const args = ["-e", "setTimeout(() => {}, 120000)"];
            const options = { detached: true, stdio: "ignore" };
            const child = require("child_process").spawn(process.execPath, args, options);
            child.unref();
            console.log(`${process.pid} ${child.pid}`);
        """
        with self.new_sandbox() as sandbox:
            ids = sandbox.run(["node", "-e", code]).stdout.split()
            self.assertTrue(is_running(ids[1]))
        self.assertGone(ids)

    def test_a_program_that_cannot_be_put_in_a_job_never_runs(self):
        def refuse(*_):
            time.sleep(0.5)  # Time for a program that wasn't suspended to write its file.
            raise PermissionError("no job for you")

        sandbox = self.sandbox()
        with mock.patch("skyreach_testkit.system.windows.processes._assign_process", refuse):
            for start in (sandbox.run, sandbox.spawn):
                with self.subTest(start.__name__), self.assertRaisesRegex(OSError, "no job for you"):
                    start(python("open('ran', 'w')"))
        self.assertFalse((sandbox.path / "ran").exists())
