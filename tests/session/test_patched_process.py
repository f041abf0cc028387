"""Beside a library that patches the test's process, the kit works or says why it can't."""

import os
import subprocess
from unittest import mock

from skyreach_testkit import Layout
from tests.process.running import ProcessCase
from tests.support import (
    PYTHON,
    ScratchCase,
    needs_landlock,
    needs_module,
    needs_program,
    program,
)


@needs_landlock
@needs_module("gevent")
class Gevent(ScratchCase):
    def test_it_is_refused_without_restricting_the_test_and_both_cures_work(self):
        code = program("faults/gevent_attempt.py")
        refusal = program("faults/gevent_refused.py")
        for patch, rest in (
            ("", refusal),
            ("thread=False, queue=False, subprocess=False", "attempt(); print('done')"),
        ):
            script = f"from gevent import monkey; monkey.patch_all({patch})\n"
            done = self.python("-c", script + code + rest, env={"COVERAGE_PROCESS_CONFIG": ""})
            self.assertEqual(done.stdout, "done\n", done.stderr)


class Fakes(ScratchCase):
    @needs_program("git")
    def test_a_plain_mock_is_named_and_one_that_passes_calls_on_works(self):
        box = self.sandbox()
        for options in ({}, {"autospec": True}):
            for name, starts in (("Popen", [box.run, box.spawn]), ("run", [box.run])):
                with self.subTest(name, **options), mock.patch(f"subprocess.{name}", **options):
                    for start in (
                        *starts,
                        lambda _: box.add_repo(os.urandom(4).hex(), Layout({"a": os.urandom(8)})),
                    ):
                        self.assertRaisesRegex(RuntimeError, f"subprocess.{name} is mocked", start, ["true"])
        with mock.patch("subprocess.Popen", wraps=subprocess.Popen):
            box.assert_exit(box.run(["false"]), 1)

    @needs_module("pyfakefs")
    def test_pyfakefs_is_named_and_pausing_it_works(self):
        from pyfakefs.fake_filesystem_unittest import Patcher

        box = self.sandbox()
        with Patcher() as patcher:
            self.assertRaisesRegex(RuntimeError, "pyfakefs is active", box.run, ["true"])
            patcher.fs.pause()
            box.assert_exit(box.run(["echo", "real"]), stdout="real\n")


class LateImports(ScratchCase):
    @needs_landlock
    @needs_program("setsid")
    def test_patches_around_the_first_use_leave_nothing_behind(self):
        done = self.python(self.write("inner.py", program("faults/first_use_under_patches.py")))
        self.assertEqual(done.stdout, "done\n", done.stderr)


class FrozenTime(ProcessCase):
    @needs_module("freezegun")
    def test_a_fresh_failure_is_not_old(self):
        from freezegun import freeze_time

        with freeze_time("2020-01-01"):
            self.report_of_failure(lambda box: box.run(["true"]))
        self.assertIn("Removed 0", self.run_kit("clean", "--older-than", "1w").stdout)
        self.assertEqual(len(self.kept()), 1)

    def test_nor_is_it_in_a_suite_that_runs_under_a_set_clock(self):
        box = self.sandbox(env={"PYTHONPATH": self.environment()["PYTHONPATH"], "COVERAGE_*": None})
        box.set_clock("2020-01-01T00:00:00Z")
        code = "from skyreach_testkit import *\nwith Sandbox() as box: print(box.path.name[-13:])"
        self.assertGreaterEqual(int(box.run([PYTHON, "-c", code]).stdout) + 600_000, int(box.path.name[-13:]))
