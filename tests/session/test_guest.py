"""A sandbox leaves the test's process as it found it, also where tests run in threads."""

import os
import threading
import unittest

from skyreach_testkit import Layout, SandboxTestCase, get_repo_root, with_temp_repo
from tests.support import ScratchCase, program


class WorkingDirectory(ScratchCase):
    def test_it_is_restored_although_a_command_removed_the_folder(self):
        os.chdir(self.project)
        with self.new_sandbox(layout=Layout({"work/": None})) as box:
            os.chdir(box.path / "work")
            box.run(["rmdir", box.path / "work"], check=True)
        self.assertEqual(os.getcwd(), str(self.project))


class StandardLibrary(ScratchCase):
    def test_tempfile_remembers_no_folder_that_the_test_named_around_a_command(self):
        self.assertScriptPasses(program("runners/patched_tmpdir.py"))

    def test_reading_the_tests_source_issues_no_warning(self):
        code = "with Sandbox(env={'A': 'some value'}) as box: box.run(['true'])\n'\\d'\n"
        done = self.python("-Walways", self.write("inner.py", f"from skyreach_testkit import *\n{code}"))
        self.assertEqual((done.returncode, done.stderr.count("invalid escape")), (0, 1), done.stderr)


class Threads(ScratchCase):
    def test_each_test_gets_its_own_root_whichever_ends_first(self):
        project = self.project
        seen = {}
        events = {name: threading.Event() for name in ("first began", "second began", "first ended")}

        def look(name, case):
            seen[name] = (get_repo_root() == case.repo, os.environ.get("REPO_ROOT") is not None)

        class Inner(SandboxTestCase):
            project_root = project

            def test_first(self):
                events["first began"].set()
                events["second began"].wait(30)
                look("first, beside a later test", self)

            def test_second(self):
                events["second began"].set()
                events["first ended"].wait(30)
                look("second, after the first", self)

        results = [unittest.TestResult(), unittest.TestResult()]
        first = threading.Thread(target=Inner("test_first").run, args=results[:1])
        second = threading.Thread(target=Inner("test_second").run, args=results[1:])
        first.start()
        events["first began"].wait(30)
        second.start()
        first.join()
        events["first ended"].set()
        second.join()
        self.assertEqual([result.wasSuccessful() for result in results], [True, True])
        self.assertEqual(list(seen.values()), [(True, True)] * 2, seen)
        self.assertNotIn("REPO_ROOT", os.environ)

    def test_a_root_that_the_test_sets_or_deletes_still_wins(self):
        with with_temp_repo(project_root=self.project) as outer, with_temp_repo(project_root=self.project):
            for root in (outer, self.home):
                os.environ["REPO_ROOT"] = str(root)
                self.assertEqual(get_repo_root(), root)
            del os.environ["REPO_ROOT"]
            self.assertEqual(get_repo_root(fallback=lambda: self.tmp), self.tmp)
