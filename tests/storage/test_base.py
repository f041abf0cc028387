import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from skyreach_testkit.system import clocks
from skyreach_testkit.system.posix import files as locks
from tests.support import CHECKOUT, PYTHON, ScratchCase, needs_program, program

SENTINEL = ".skyreach-test-root"


class Base(ScratchCase):
    def test_it_is_in_the_project_and_holds_the_sentinel(self):
        with self.new_sandbox() as box:
            self.assertEqual(box.path.parent, self.base / "suite")
            self.assertEqual(os.listdir(box.path), [])
        self.assertCountEqual(os.listdir(self.base), [SENTINEL, ".gitignore", "suite"])
        self.assertCountEqual(os.listdir(self.base / "suite"), [SENTINEL, ".git", "pyproject.toml"])

    def test_the_variable_moves_it_whatever_the_working_directory(self):
        os.chdir(self.home)
        (self.project / "link").symlink_to(self.tmp)
        for given, base in (
            ("build/repos", self.project / "build/repos"),
            ("../beside/", self.scratch / "beside"),
            (str(self.tmp / "absolute"), self.tmp / "absolute"),
            ("link/linked", self.tmp / "linked"),
        ):
            os.environ["TEST_REPO_BASE"] = given
            with self.subTest(given), self.new_sandbox() as box:
                self.assertEqual(box.path.parents[1], base)
                self.assertTrue((base / SENTINEL).is_file())

    @needs_program("git")
    def test_a_new_base_ignores_itself(self):
        subprocess.run(["git", "init", "-q"], cwd=self.project, check=True)
        self.sandbox().write("file", "text")
        status = subprocess.check_output(["git", "status", "--porcelain", "-uall"], cwd=self.project)
        self.assertEqual(status, b"?? pyproject.toml\n")

    def test_this_project_ignores_its_base(self):
        self.assertIn("/.test-repos/", (CHECKOUT / ".gitignore").read_text().splitlines())

    def test_an_existing_folder_gets_only_the_sentinel_and_suite_folders(self):
        os.environ["TEST_REPO_BASE"] = "."
        self.sandbox()
        self.assertCountEqual(os.listdir(self.project), ["pyproject.toml", SENTINEL, "suite"])

    def test_a_stranger_never_becomes_a_suite_folder(self):
        (self.base / "suite").mkdir(parents=True)
        (self.base / "suite-2").touch()
        (self.home / SENTINEL).touch()
        (self.base / "suite-3").symlink_to(self.home)
        (self.base / "suite-4").symlink_to("nowhere")
        self.assertEqual([self.sandbox().path.parent.name for _ in range(2)], ["suite-5"] * 2)
        self.assertEqual(os.listdir(self.base / "suite"), [])
        self.assertEqual(os.listdir(self.home), [SENTINEL])

    def test_a_lost_git_barrier_is_put_back(self):
        barrier = self.sandbox().path.parent / ".git"
        barrier.unlink()
        self.sandbox()
        self.assertRegex(barrier.read_text(), "^gitdir: ")

    def test_an_unusable_base_names_itself_and_the_variable(self):
        (self.project / "closed").mkdir(0o555)
        with self.new_sandbox():
            self.base.chmod(0o555)
        for given in ("closed", "closed/below", "pyproject.toml", ".test-repos"):
            os.environ["TEST_REPO_BASE"] = given
            message = f"can't create a sandbox in .*/{given} .*set TEST_REPO_BASE to a writable folder"
            with self.subTest(given), self.as_ordinary_user(), self.assertRaisesRegex(OSError, message):
                self.sandbox(suite="another")


RACER = program("storage/racer.py")


class Uniqueness(ScratchCase):
    def freeze(self, seconds):
        return mock.patch.object(time, "clock_gettime_ns", lambda _: seconds * 10**9)

    def use_one(self, number):
        with self.new_sandbox("same") as box:
            self.assertEqual(os.listdir(box.path), [])
            box.write("mine", str(number))
            return box.path

    def test_threads_in_one_millisecond_never_get_a_path_twice(self):
        with self.freeze(1758158762), ThreadPoolExecutor(8) as pool:
            self.assertEqual(len(set(pool.map(self.use_one, range(100)))), 100)
        self.assertEqual(self.kept(), [])

    def test_processes_in_one_millisecond_never_get_a_path_twice(self):
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        racers = [
            subprocess.Popen([PYTHON, "-c", RACER], cwd=self.project, env=self.environment(), **pipes)
            for _ in range(4)
        ]
        for racer in racers:
            self.enter(racer).stdout.readline()
        for racer in racers:
            racer.stdin.close()
        paths = [line for racer in racers for line in racer.stdout]
        self.assertEqual([racer.wait() for racer in racers], [0] * 4)
        self.assertEqual(len(set(paths)), 100)
        self.assertCountEqual(os.listdir(self.base), [SENTINEL, ".gitignore", "suite"])

    def test_a_path_that_was_taken_while_the_base_was_being_made_is_not_given_again(self):
        paths = []
        real_open = os.open

        def use_one_as_a_new_process():
            with mock.patch("skyreach_testkit.storage.base._last_stamp", 0):
                paths.append(self.use_one(0))

        def open_and_be_overtaken(path, flags, *args, **keywords):
            fd = real_open(path, flags, *args, **keywords)
            if path == str(self.base / SENTINEL) and flags & os.O_EXCL:
                use_one_as_a_new_process()
            return fd

        self.enter(mock.patch.object(clocks, "wall_ns", return_value=time.time_ns() + 60 * 10**9))
        with mock.patch.object(os, "open", open_and_be_overtaken):
            use_one_as_a_new_process()
        self.assertEqual(len(set(paths)), 2, paths)

    def test_threads_manage_where_there_are_no_file_locks(self):
        with mock.patch.object(locks, "take_lock", return_value=None), ThreadPoolExecutor(8) as pool:
            self.assertEqual(len(set(pool.map(self.use_one, range(40)))), 40)
        self.assertEqual(self.kept(), [])
        self.assertCountEqual(os.listdir(self.base), [SENTINEL, ".gitignore", "suite"])

    def test_names_that_are_taken_are_passed_over(self):
        with self.freeze(1_000_000_000):
            first = self.use_one(0)
            stamp = int(first.name[-13:])
            first.with_name(f"same-{stamp + 1}").mkdir()
            first.with_name(f"same-{stamp + 2}.kit").mkdir()
            self.assertEqual(self.use_one(1).name, f"same-{stamp + 3}")

    def test_a_clock_frozen_in_any_year_gives_names_that_can_be_removed(self):
        for year in (1511, 1970, 3000):
            with self.subTest(year), self.freeze((year - 1970) * 31_557_600):
                paths = {self.use_one(number) for number in range(2)}
                self.assertEqual([path.exists() for path in paths], [False, False])
        self.assertAlmostEqual(int(self.use_one(0).name[-13:]) / 1000, time.time(), delta=60)
