"""What users' tests do to their own process, and what stands beside a base, must not mislead the kit."""

import contextlib
import io
import os
import subprocess
import time
import unittest
from unittest import mock

from skyreach_testkit import CommandTimeout, SandboxTestCase
from tests.process.running import needs_proc
from tests.runners.test_case import InnerCase
from tests.support import PYTHON, ScratchCase, is_running, needs_module, program

SERVER = program("runners/forking_server.py")


class Neighbours(ScratchCase):
    def test_a_base_inside_the_base_is_not_a_suite_folder(self):
        backup = self.write("outer/work/backup-1758158762762/data", "mine")
        for base in ("outer/work", "outer"):
            os.environ["TEST_REPO_BASE"] = base
            with self.new_sandbox(suite="work") as sandbox:
                pass
        self.assertEqual(sandbox.path.parent.name, "work-2")
        for command, expected in (("list", "No kept"), ("clean", "Removed 0")):
            self.assertIn(expected, self.run_kit(command).stdout)
        self.assertEqual(backup.read_text(), "mine")
        self.assertFalse((self.project / "outer/work/.git").exists())

    @needs_proc
    def test_a_daemon_outside_survives_starting_a_worker_with_the_marker(self):
        with self.new_sandbox() as sandbox:
            [marker] = [line for line in sandbox.run(["env"]).stdout.split() if "SKYREACH_SANDBOX_" in line][
                -1:
            ]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            server = self.enter(subprocess.Popen([PYTHON, "-ISc", SERVER], start_new_session=True, **pipes))
            server.wait()
            server.stdout.readline()
            print(marker, file=server.stdin, flush=True)
            worker = int(server.stdout.readline())
        self.assertFalse(is_running(worker))
        self.assertEqual(server.communicate("\n")[0], "still here\n")


class OwnProcess(InnerCase):
    def test_a_forked_child_neither_ends_nor_uses_the_sandbox(self):
        self.write(
            "forks.py",
            program("runners/forks.py"),
        )
        done = self.python("-u", "forks.py")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"(?s)belongs to the process.*skipped .*: in use")
        self.assertNotIn("preserved", done.stderr)
        self.assertEqual(self.kept(), [])

    def test_a_mocked_subprocess_run_is_an_error_and_not_a_pass(self):
        sandbox = self.sandbox()
        with (
            mock.patch("subprocess.run") as run,
            self.assertRaisesRegex(RuntimeError, "subprocess.run is mocked"),
        ):
            run.return_value.returncode = 0
            sandbox.run(["false"], check=True)

    def test_a_frozen_clock_does_not_disable_timeouts(self):
        sandbox = self.sandbox()
        with mock.patch.object(time, "monotonic", return_value=1.0), self.assertRaises(CommandTimeout):
            sandbox.run(["sleep", "5"], timeout=0.1)

    def test_a_failed_test_does_not_leave_the_next_one_in_its_sandbox(self):
        before = os.getcwd()
        self.run_inner(lambda case: (os.chdir(case.repo), case.fail()))
        self.assertEqual((os.getcwd(), len(self.kept())), (before, 1))

    def test_repo_root_comes_back_although_the_test_patched_the_environment(self):
        def set_up(case):
            patch = mock.patch.dict(os.environ, clear=True)
            patch.start()
            case.addCleanup(patch.stop)
            SandboxTestCase.setUp(case)

        os.environ["REPO_ROOT"] = "/outer"
        self.assertTrue(self.run_inner(lambda case: None, setUp=set_up).wasSuccessful())
        self.assertEqual(os.environ["REPO_ROOT"], "/outer")

    def test_an_unmatched_stub_call_in_the_very_last_cleanup_fails_the_test(self):
        def set_up(case):
            case.addCleanup(lambda: case.run_command(["tool"]))
            SandboxTestCase.setUp(case)

        [(_, text)] = self.run_inner(lambda case: case.assertTrue(case.stub("tool")), setUp=set_up).failures
        self.assertIn("no rule of the stub 'tool'", text)

    def test_any_value_can_be_a_subtests_parameter(self):
        def body(case):
            loop = []
            loop.append(loop)
            with case.subTest(loop=loop):
                pass

        self.assertTrue(self.run_inner(body).wasSuccessful())


class SkipsInABlock(ScratchCase):
    def test_unittests_skip_removes_the_sandbox(self):
        with self.assertRaises(unittest.SkipTest), self.new_sandbox():
            self.skipTest("no reason")
        self.assertEqual(self.kept(), [])

    @needs_module("pytest")
    def test_of_pytests_endings_only_fail_keeps_it(self):
        import pytest

        for ending in (pytest.skip, pytest.xfail, pytest.fail):
            with (
                contextlib.redirect_stderr(io.StringIO()),
                self.assertRaises(ending.Exception),
                self.new_sandbox(ending.Exception.__name__),
            ):
                ending("no reason")
        self.assertEqual([repo.name[:-14] for repo in self.kept()], ["failed"])
        self.assertIn("  failed  ", self.run_kit("list").stdout)


class ShowByTest(InnerCase):
    def test_the_end_of_a_tests_id_names_its_newest_sandbox(self):
        for _ in range(2):
            self.run_inner(lambda case: (case.run_command(["true"]), case.fail()))
        for name in ("test_it", "Inner.test_it"):
            shown = self.run_kit("show", name).stdout
            self.assertIn(f"Sandbox: {self.kept()[1]}\n", shown)
        self.assertIn("Rerun its last command in this sandbox", shown)
