"""Allocation, locks, removal and ``clean``."""

import contextlib
import io
import os
import stat
import subprocess
import threading

from skyreach_testkit import Layout
from skyreach_testkit.storage import base
from skyreach_testkit.storage.removal import remove
from skyreach_testkit.system import files, removal, slashed
from tests.portable.support import IS_WINDOWS, only_on_windows, python
from tests.support import CHECKOUT, ScratchCase, program


class StorageCase(ScratchCase):
    def allocated(self):
        paths, lease = base.allocate(str(self.base), "suite", "test", 30)
        self.addCleanup(lease.release)
        return paths, lease

    def started(self, code, *args):
        """Start Python, and wait for its first line. It ends when its input does."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        child = subprocess.Popen(python(code, *args), cwd=self.project, env=self.environment(), **pipes)
        self.enter(child)
        self.assertTrue(child.stdout.readline())
        return child

    def clean(self):
        done = self.python(CHECKOUT / "scripts/clean_test_repos.py")
        self.assertEqual((done.returncode, done.stderr), (0, ""), done.stdout)
        return done.stdout


class Locks(StorageCase):
    def test_a_folder_has_many_sharers_or_one_holder(self):
        paths, lease = self.allocated()
        other, other_lease = self.allocated()
        other_lease.release()
        with files.Lock(paths.companion, shared=True, wait=False) as second:
            self.assertIs(second.held, True)
        for folder, is_free in ((paths.companion, False), (other.companion, True)):
            with files.Lock(folder, wait=False) as probe:
                self.assertIs(probe.held, is_free)
        lease.release()
        with files.Lock(paths.companion), files.Lock(paths.companion, shared=True, wait=False) as second:
            self.assertIs(second.held, False)

    def test_processes_that_allocate_at_once_get_different_stamps(self):
        code = program("portable/allocator.py")
        children = [self.started(code, str(self.base), title) for title in "abc"]
        for child in children:
            child.stdin.close()
        self.assertEqual([child.wait() for child in children], [0, 0, 0])
        self.assertEqual(len({path.name[-13:] for path in self.kept()}), 45)

    def test_no_title_gives_a_name_that_windows_reserves(self):
        for title in ("con", "NUL.txt", "com1", "a.", 'a:b<c>"|?*\\'):
            with self.subTest(title), self.new_sandbox(title, suite=title) as box:
                for name in (box.path.name, box.path.parent.name):
                    self.assertRegex(name, r"\A(?!(con|nul|com1)(\.|\Z))[a-z0-9._-]*[a-z0-9_]\Z")


class Removal(StorageCase):
    def test_read_only_files_go_and_a_hard_link_outside_stays_read_only(self):
        outside = self.write("outside.txt", "mine")
        with self.new_sandbox(layout=Layout({"a/b": "x"}, modes={"a/b": 0o444})) as box:
            os.link(outside, box.path / "twin")
            outside.chmod(0o444)
        self.assertEqual(self.kept(), [])
        self.assertEqual((outside.read_text(), outside.stat().st_mode & stat.S_IWUSR), ("mine", 0))

    def test_a_file_that_is_open_for_a_moment_is_waited_for(self):
        paths, _ = self.allocated()
        file = self.enter(open(f"{paths.repo}/held", "wb"))  # noqa: SIM115
        closer = threading.Timer(0.1, file.close)
        closer.start()
        self.addCleanup(closer.join)
        self.assertEqual(remove(paths), [])
        self.assertEqual(self.kept(), [])

    @only_on_windows
    def test_a_file_that_stays_open_is_named_and_the_companion_stays(self):
        paths, _ = self.allocated()
        with open(f"{paths.repo}/held", "wb"):
            [problem] = remove(paths)
        self.assertTrue(problem.startswith(f"{paths.repo}/held: "), problem)
        self.assertTrue(os.path.isdir(paths.companion))

    @only_on_windows
    def test_a_name_that_windows_would_shorten_is_removed_and_not_its_neighbour(self):
        neighbour = self.write("folder/a", "mine")
        with open(files.unlimited(str(neighbour)) + ".", "wb"):
            pass
        self.assertEqual(removal.remove(str(neighbour.parent), "a."), [])
        self.assertEqual(os.listdir(neighbour.parent), ["a"])

    @only_on_windows
    def test_a_path_on_a_volume_without_a_letter_stays_absolute(self):
        path = r"\\?\Volume{26a21bda-a627-11d7-9931-806e6f6e6963}\a"
        self.assertTrue(slashed.isabs(slashed.of(path)))
        self.assertEqual(files.unlimited(slashed.of(path)), path)

    def test_a_link_or_a_junction_is_neither_scanned_nor_emptied(self):
        outside = self.write("outside/precious.txt", "mine")
        with self.new_sandbox() as box, box.assert_changes(created=["link"]):
            link = box.path / "link"
            if IS_WINDOWS:
                import _winapi

                with contextlib.suppress(OSError):
                    _winapi.CreateJunction(str(outside.parent), str(link))
            else:
                link.symlink_to(outside.parent)
            if not (link / outside.name).exists():
                self.skipTest("Wine has no junctions")
        self.assertEqual((self.kept(), outside.read_text()), ([], "mine"))


class Cleaning(StorageCase):
    def test_a_live_sandbox_stays_and_goes_once_its_process_is_killed(self):
        child = self.started(program("portable/live_sandbox.py"))
        with contextlib.redirect_stderr(io.StringIO()), self.new_sandbox("old") as box:
            box.keep("to be cleaned")
        self.assertRegex(self.clean(), r"skipped suite/live-\d+: in use\nremoved suite/old-")
        self.assertEqual(len(self.kept()), 1)
        child.kill()
        child.wait()
        self.clean()
        self.assertEqual(sorted(os.listdir(self.base)), [".gitignore", base.SENTINEL])
