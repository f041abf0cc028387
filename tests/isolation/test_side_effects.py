"""Isolation changes nothing that is unrelated to it, and a report says when it may have."""

import gc
import os
import warnings

from skyreach_testkit import Isolation, Layout
from tests.process.running import IsolationCase, ProcessCase
from tests.support import (
    PYTHON,
    ScratchCase,
    needs_landlock,
    needs_program,
    sh,
)


@needs_landlock
class OneDomain(IsolationCase):
    def test_a_daemon_can_be_inspected_after_unrelated_changes_and_beside_other_commands(self):
        box = self.sandbox(env={"COVERAGE_*": None})
        pid = sh(box, "sleep 100 >/dev/null 2>&1 & echo $!").stdout.strip()
        self.write(self.home / "unrelated", "")
        box.assert_exit(box.run(["readlink", f"/proc/{pid}/exe"]))
        box.assert_exit(box.run([PYTHON, "-c", f"import os; os.readlink('/proc/{pid}/exe')"]))
        box.stub("nested").on(handler=lambda _: box.assert_exit(box.run(["readlink", f"/proc/{pid}/exe"])))
        box.assert_exit(box.run(["nested"]))
        self.assertReads(box, no=["named-by-the-command"])

    def test_the_folders_of_the_rules_stay_open_while_they_are_in_use(self):
        def held():
            links = [f"/proc/self/fd/{fd}" for fd in os.listdir("/proc/self/fd")]
            return {os.path.realpath(link) for link in links} & {str(box.path), str(box.home), str(box.tmp)}

        with self.new_sandbox() as box:
            box.run(["true"])
            self.assertEqual(len(held()), 3)
        self.assertEqual(held(), set())


class Collector(ScratchCase):
    def during_a_command(self, action, **settings):
        box, seen = self.sandbox(**settings), []
        box.stub("tool").on(handler=lambda _: seen.append(action()))
        box.run(["tool"], check=True)
        return seen[0]

    def test_it_runs_without_isolation(self):
        self.assertTrue(self.during_a_command(gc.isenabled, isolation=None))

    @needs_landlock
    def test_it_runs_in_a_child_that_was_forked_during_a_command(self):
        def fork():
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                child = os.fork()
            if not child:
                os._exit(gc.isenabled())
            return gc.isenabled(), os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

        self.assertEqual(self.during_a_command(fork), (False, 1))


@needs_landlock
class WhatIsolationDid(ProcessCase):
    HINT = "A command failed under isolation. To rule that out, rerun with SKYREACH_ISOLATION=off.\n"

    def test_a_command_that_dies_without_a_word_brings_one_line(self):
        self.assertIn(self.HINT, self.report_of_failure(lambda box: sh(box, "kill -KILL $$")))
        self.assertIn(self.HINT, self.run_kit("show").stdout)
        self.assertNotIn("ISOLATION", self.report_of_failure(lambda box: box.run(["true"])))
        self.assertNotIn("ISOLATION", self.report_of_failure(lambda box: box.run(["false"]), isolation=None))

    @needs_program("make", "java")
    def test_make_and_java_are_explained_and_the_recipes_work(self):
        java = "class T { public static void main(String[] a) throws Exception { "
        java += 'java.io.File.createTempFile("abc", null).delete(); } }'
        layout = Layout({"Makefile": "all: a b\na b:\n\t@echo $@\n", "T.java": java})
        for words in (["make", "-O", "-j2"], ["java", "T.java"]):
            results = []
            report = self.report_of_failure(lambda box: results.append(box.run(words)), layout=layout)  # noqa: B023
            # make 4.4 obeys TMPDIR.
            self.assertEqual("SKYREACH_ISOLATION=off" in report, results[0].exit_code != 0)
        self.assertNotEqual(results[0].exit_code, 0)
        box = self.sandbox(layout=layout)
        box.assert_exit(box.run([f"-Djava.io.tmpdir={box.tmp}", "T.java"], entry=["java"]), stderr="")
        box = self.sandbox(
            layout=layout, isolation=Isolation(allow_write=["/tmp"], deny_read=())
        )  # The fake home is there.
        box.assert_exit(box.run(["make", "-O", "-j2"]))

    def test_doctor_tries_a_write_and_a_stub_and_leaves_nothing(self):
        done = self.run_kit("doctor")
        self.assertRegex(done.stdout, "Trial run: +a command wrote to its repo, and met a stub")
        self.assertEqual((os.listdir(self.project), os.listdir(self.tmp)), (["pyproject.toml"], []))
