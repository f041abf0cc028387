import contextlib
import gc
import io
import os
import threading
import unittest
import weakref
from pathlib import Path

from skyreach_testkit import SKYREACH_LAYOUT, Layout, Sandbox
from tests.support import PYTHON, ScratchCase, needs_program


class Lifetime(ScratchCase):
    def test_it_leaves_nothing_and_never_touches_the_environment(self):
        before = dict(os.environ)
        with self.new_sandbox(layout=SKYREACH_LAYOUT, env={"OWN": "1"}) as box:
            box.run(["sh", "-c", 'touch a "$HOME/b" "$TMPDIR/c"'], check=True)
            self.assertEqual(dict(os.environ), before)
        self.assertCountEqual(os.listdir(box.path.parent), [".git", "pyproject.toml", ".skyreach-test-root"])
        self.assertEqual(os.listdir(self.tmp), [])

    def test_an_exception_keeps_it_and_passes_through(self):
        with contextlib.redirect_stderr(io.StringIO()) as said, self.assertRaises(KeyError):  # noqa: SIM117
            with self.new_sandbox(layout=Layout({"a.json": [1]})) as box:
                raise KeyError
        self.assertIn(f"Sandbox preserved at {box.path}/", said.getvalue())
        self.assertEqual(box.read_json("a.json"), [1])

    def test_use_outside_its_block_is_explained(self):
        box = self.new_sandbox()
        self.assertRaisesRegex(RuntimeError, "no repo yet", lambda: box.path)
        with box:
            self.assertRaisesRegex(RuntimeError, "only once", box.__enter__)
        self.assertRaisesRegex(RuntimeError, "has ended", box.write, "a", "")
        self.assertRaisesRegex(RuntimeError, "has ended", box.git, "status")
        self.assertFalse(box.path.exists() or box.home.exists())

    def test_a_plain_mapping_is_not_a_layout(self):
        self.assertRaisesRegex(TypeError, r"write Layout\(", Sandbox, layout={"a": ""})

    @unittest.skipUnless(os.path.isdir("/proc/self/fd"), "needs /proc")
    @needs_program("git")
    def test_many_sandboxes_leave_no_open_file_thread_or_object(self):
        def use(number):
            with contextlib.suppress(KeyError), self.new_sandbox(init_git=number % 2) as box:
                if number % 5 == 0:
                    box.stub("tool").on()
                    box.run(["true"], check=True)
                    box.spawn(["cat"])
                if number % 10 == 0:
                    raise KeyError
            return box

        self.enter(contextlib.redirect_stderr(io.StringIO()))
        use(5)
        gc.collect()
        files, threads = set(os.listdir("/proc/self/fd")), set(threading.enumerate())
        # A runner holds on to its tests, so nothing may wait for the garbage collector.
        held = [use(number) for number in range(60)]
        for thread in set(threading.enumerate()) - threads:
            thread.join(10)
        self.assertLessEqual(set(threading.enumerate()), threads)
        self.assertLessEqual(len(os.listdir("/proc/self/fd")), len(files))
        self.assertEqual((len(self.kept()), os.listdir(self.tmp)), (6, []))
        references = list(map(weakref.ref, held))
        del held
        gc.collect()
        self.assertEqual([box for reference in references if (box := reference())], [])


class Writing(ScratchCase):
    def setUp(self):
        super().setUp()
        self.box = self.sandbox()

    def test_a_path_is_relative_absolute_or_in_the_private_home(self):
        box = self.box
        written = [
            box.write(path, {"a": 1}) for path in ("~/x/a.json", Path("x/y/a.json"), box.path / "a.json")
        ]
        self.assertEqual(written, [box.home / "x/a.json", box.path / "x/y/a.json", box.path / "a.json"])
        for path in ("~/x/a.json", "x/y/a.json", *written):
            self.assertEqual(box.read_json(path), {"a": 1})
        self.assertTrue(box.write("empty/", None).is_dir())
        self.assertEqual(box.home.stat().st_mode & 0o777, 0o700)
        self.assertEqual(os.listdir(self.home), [])

    def test_replacing_keeps_the_mode_and_joins_nothing(self):
        self.box.write("a.json", {"old": 1}).chmod(0o400)
        self.assertEqual(self.box.write("a.json", {"new": 1}).stat().st_mode & 0o777, 0o400)
        self.assertEqual(self.box.read_json("a.json"), {"new": 1})
        self.box.write("tool", "")
        self.box.write("tool", "#!/bin/sh\necho ran")
        self.assertEqual(self.box.run(["./tool"]).stdout, "ran\n")

    def test_a_running_program_may_take_the_file_away_at_once(self):
        code = "import os\nprint('up', flush=True)\nwhile True:\n if os.path.exists('job'): os.remove('job')"
        with self.box.spawn([PYTHON, "-c", code]) as worker:
            worker.expect("up")
            for mode in (None, 0o600) * 25:
                job = self.box.write("job", "x" * 100_000, mode=mode)
                self.assertEqual(job, self.box.path / "job")
                self.wait_until(lambda: not (self.box.path / "job").exists())

    def test_a_path_that_resolves_outside_is_refused(self):
        real, box = self.write("real", "safe"), self.box
        for name, target in {"file": real, "folder": self.project, "broken": self.project / "new"}.items():
            (box.path / name).symlink_to(target)
        for path in ("../x", real, "~/../record.json", f"{box.path}2/x", "file", "folder/real", "broken"):
            with self.subTest(path):
                self.assertRaisesRegex(ValueError, "outside the sandbox", box.write, path, "harm")
        self.assertEqual(real.read_text(), "safe")
        self.assertFalse((self.project / "new").exists())

    def test_a_repo_swapped_for_a_link_is_outside(self):
        self.box.path.rmdir()
        self.box.path.symlink_to(self.home)
        self.assertRaisesRegex(ValueError, "outside the sandbox", self.box.write, "a", "")

    def test_a_hard_links_twin_is_left_alone(self):
        real = self.write("real", "safe")
        os.link(real, self.box.path / "twin")
        self.assertEqual((self.box.write("twin", "new").read_text(), real.read_text()), ("new", "safe"))

    def test_a_file_cannot_take_a_folders_place(self):
        for path in ("~", "."):
            self.assertRaisesRegex(IsADirectoryError, "is a folder", self.box.write, path, "text")

    def test_a_commands_folder_must_be_one_in_the_sandbox(self):
        for cwd in ("sub", "~/sub"):
            folder = self.box.write(f"{cwd}/", None)
            self.assertEqual(self.box.run(["pwd", "-P"], cwd=cwd).stdout, f"{folder}\n")
        self.assertRaisesRegex(ValueError, "outside the sandbox", self.box.run, ["true"], cwd="..")
        self.assertRaisesRegex(NotADirectoryError, "add it to the layout", self.box.run, ["true"], cwd="no")


SCRIPT = """
    import sys
    from skyreach_testkit import Sandbox
    with Sandbox(project_root=(sys.argv[1:] or [None])[0]) as box:
        print(box.project_root, box.path.parents[1], sep="\\n", end="")
"""


class ProjectRoot(ScratchCase):
    def check(self, expected, *args, **options):
        done = self.python(*args, **options)
        self.assertEqual(done.stdout.split("\n"), [str(expected), f"{expected}/.test-repos"], done.stderr)

    def test_it_is_above_the_tests_file_whatever_the_working_directory_and_repo_root(self):
        self.write("inner/package.json", "{}")
        script = self.write("inner/tests/deep/check.py", SCRIPT)
        self.check(self.project / "inner", script, cwd=self.home, env={"REPO_ROOT": str(self.tmp)})

    def test_a_relative_one_starts_at_the_tests_folder(self):
        self.check(self.project / "tests", self.write("tests/deep/check.py", SCRIPT), "..", cwd=self.home)

    def test_code_without_a_file_starts_at_the_working_directory(self):
        script = self.write("tests/check.py", SCRIPT)
        self.check(self.project, "-c", script.read_text(), cwd=script.parent)

    def test_a_missing_one_is_refused(self):
        with self.assertRaisesRegex(NotADirectoryError, "project_root is .*absent, which is not a folder"):
            self.sandbox(project_root=self.project / "absent")

    @needs_program("git")
    def test_an_unusual_one_does_no_harm(self):
        project = self.write("a b:'é\"$x*\n{repo}/setup.py", "").parent
        with self.new_sandbox(project_root=project, init_git=True, layout=SKYREACH_LAYOUT) as box:
            box.write("new", "")
            self.assertEqual(box.git("status", "--porcelain"), "?? new\n")
        self.assertEqual(self.kept(project / ".test-repos"), [])


class ChangingDirectory(ScratchCase):
    def test_moving_away_changes_nothing(self):
        os.environ["TEST_REPO_BASE"] = "repos"
        os.chdir(self.project)
        with self.new_sandbox() as box:
            os.chdir(self.home)
            box.write("file", "text")
            self.assertEqual(box.run(["cat", "file"]).stdout, "text")
        self.assertFalse(box.path.exists())
        self.assertEqual(os.listdir(self.home), [])

    def test_moving_in_does_not_strand_the_next_test(self):
        os.chdir(self.project)
        for folder in ("sub/", "~/sub/"):
            with self.new_sandbox() as box:
                os.chdir(box.write(folder, None))
            self.assertEqual((Path.cwd(), self.kept()), (self.project, []))

    @needs_program("git")
    def test_a_deleted_working_directory_stops_nothing(self):
        os.chdir(self.home)
        self.home.rmdir()
        with self.new_sandbox(init_git=True, layout=Layout({"file": str(self.scratch)})) as box:
            self.assertEqual(box.git("ls-files"), "file\n")
        self.assertEqual(self.kept(), [])
