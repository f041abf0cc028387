"""``build_once`` and ``Layout.from_build``."""

import os
import subprocess
import venv

from tests.portable.support import IS_WINDOWS
from tests.support import ScratchCase, needs_module, program

SUITE = program("portable/builds.py")
# xdist asks for the system's version. Wine 8 crashes on Python's first way of finding that, WMI.
WITHOUT_WMI = """
import platform

def refuse(*args):
    raise OSError

platform._wmi_query = refuse
"""
SNAPSHOT = """
# skyreach_testkit snapshot, format 1
# test: T.test_placeholder
# kind: text
---
[BUILD]/sub/a
--- end, no final newline
"""


class Builds(ScratchCase):
    def assertBuildsOnce(self, *args):
        self.write("test_it.py", SUITE)
        self.write("snapshots/test_it/T.test_placeholder.snap", SNAPSHOT)
        done = self.python("-m", *args, timeout=100)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        [mark] = self.project.glob("built-*")
        mark.unlink()

    def test_in_one_process(self):
        self.assertBuildsOnce("unittest")
        self.assertEqual(self.kept(), [])

    @needs_module("xdist")
    def test_across_xdist_workers(self):
        self.write("conftest.py", WITHOUT_WMI)
        self.assertBuildsOnce("pytest", "-n", "2")
        self.assertEqual((self.kept(), list(self.base.glob(".caches/run-*"))), ([], []))

    @needs_module("unittest_parallel")
    def test_across_unittest_parallel_workers(self):
        self.assertBuildsOnce("unittest_parallel", "-j", "2", "--level", "test")
        # This runner kills its workers. A watcher then removes the build, or on Windows the next run does.
        if IS_WINDOWS:
            left = self.kept()
            self.assertBuildsOnce("unittest_parallel", "-j", "2", "--level", "test")
            self.assertEqual([path for path in left if path.exists()], [])
        else:
            self.wait_until(lambda: not list(self.base.glob(".caches/run-*")))  # That folder goes last.
            self.assertEqual(self.kept(), [])

    def test_a_worker_in_a_virtual_environment_knows_which_process_started_it(self):
        venv.create(self.project / "env", symlinks=not IS_WINDOWS)
        python = self.project / ("env/Scripts/python.exe" if IS_WINDOWS else "env/bin/python")
        code = "from skyreach_testkit.system import processes; print(processes.starter_pid())"
        printed = subprocess.check_output([python, "-c", code], env=self.environment(), input=b"")
        self.assertEqual(int(printed), os.getpid())
