"""Where the kit can't do what was asked, it says so; and nothing unrelated changes a result."""

import contextlib
import datetime
import gc
import io
import os
import subprocess
import warnings
from unittest import mock

from skyreach_testkit import Isolation, Layout, run_scribe
from tests.process.running import IsolationCase, ProcessCase
from tests.snapshots.cases import LiveCase, SnapshotCase
from tests.support import (
    PRIVATE,
    PYTHON,
    ScratchCase,
    can_mount,
    needs_landlock,
    needs_module,
    needs_program,
    program,
    sh,
)


class Noexec(ScratchCase):
    @can_mount
    def test_a_stub_or_an_alias_that_cannot_run_is_an_error_and_doctor_says_so(self):
        code = program("faults/noexec_base.py")
        self.base.mkdir()
        mount = 'mount -t tmpfs -o noexec none .test-repos && exec "$@"'
        self.assertScriptPasses(code, *PRIVATE, "sh", "-c", mount, "sh")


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


@needs_program("git")
class InsideGit(LiveCase):
    init_git = True

    def test_what_a_glob_names_there_is_watched_and_the_rest_is_not(self):
        hook = "touch .git/hooks/pre-commit; git commit -q --allow-empty -m x"
        changes = self.changes(hook, created=[".git/hooks/pre-commit"])
        self.assertEqual(changes.created, [self.repo / ".git/hooks/pre-commit"])
        self.changes(
            "git config a.b c; git init -q ~/r", modified=[".git/config"], created=["~/**/.git/HEAD"]
        )
        script = "rm .git/hooks/pre-commit; touch .git/hooks/other"
        self.assertIn(
            "deleted .git/hooks/pre-commit", self.failure(self.changes, script, created=[".git/hooks/*"])
        )


class UnstableSnapshots(SnapshotCase):
    def test_a_wrapped_or_cut_path_is_refused_wherever_it_breaks(self):
        def body(test):
            repo, tmp = test.run_command(["sh", "-c", "pwd; echo $TMPDIR"]).stdout.split()
            texts = [f"| {repo[:-at]} | x |\n| {repo[-at:]} | y |" for at in range(1, 16)]
            for text in (*texts, f"{repo[:-4]}...", f"{tmp[:-10]}\n{tmp[-10:]}"):
                self.assertRaisesRegex(AssertionError, r"wrapped.*size=", test.assertSnapshot, text)

        for mode in ("always", "new"):
            self.assertEqual((self.attempt(body, mode), self.files()), ("", []))

    def test_the_cure_works_for_a_program_that_wraps(self):
        code = "import os, shutil, textwrap; print(textwrap.fill(os.getcwd(), shutil.get_terminal_size()[0]))"

        def wrapped_at(width):
            return lambda test: test.assertSnapshot(test.run_command([PYTHON, "-Ic", code], size=(width, 24)))

        self.assertIn("wrapped", self.attempt(wrapped_at(10), "always"))
        self.assertIn("  [REPO]\n", self.recorded(wrapped_at(1000)))

    def test_todays_date_is_pointed_out(self):
        for form in ("%F", "%Y%m%d", "%d.%m.%Y", "%m/%d/%Y", "%B %d, %Y", "%a %b %e %T UTC %Y", "%d %b %Y"):
            today = datetime.datetime.now(datetime.timezone.utc).strftime(form)
            self.assertIn("set_clock", self.compare(f"on {today}.", "new"), today)
        self.assertNotIn("set_clock", self.compare("on 2001-02-03", "new"))
        with contextlib.redirect_stderr(io.StringIO()) as said:
            os.environ["SKYREACH_SNAPSHOTS"] = "always"
            for _ in range(2):
                self.define(test_it=lambda test: test.assertSnapshot(today))("test_it").debug()
        self.assertEqual(said.getvalue().count("today's date"), 1)

    def test_a_project_at_the_top_is_not_found_in_a_glob(self):
        def body(test):
            test.assertSnapshot("**/usr ~/usr ${X}/usr */usr/a /usr/a >/usr")

        text = self.recorded(body, project_root="/usr", repo_base=self.base)
        self.assertEqual(text, "**/usr ~/usr ${X}/usr */usr/a [PROJECT]/a >[PROJECT]")


class Quit(ScratchCase):
    def test_it_is_treated_as_exit(self):
        result = run_scribe(["start P13", "quit"], repo=self.sandbox().path, entry=["cat"])
        self.assertEqual(result.stdout, "start P13\nfinalize\nquit\n")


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
        self.assertReads(box, yes=["named-by-the-command"])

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
