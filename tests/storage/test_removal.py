import contextlib
import io
import os
import shutil
from unittest import mock

from skyreach_testkit import Layout
from skyreach_testkit.storage import removal
from skyreach_testkit.storage.paths import SandboxPaths
from skyreach_testkit.system.posix import removal as posix_removal
from tests.support import ScratchCase

SENTINEL = ".skyreach-test-root"


class Removal(ScratchCase):
    def setUp(self):
        super().setUp()
        self.said = self.enter(contextlib.redirect_stderr(io.StringIO()))
        self.outside = self.write("outside/file", "safe").parent

    def new_sandbox(self, title=None):
        return super().new_sandbox(title, layout=Layout({"a/b/file": "", "~/a/file": ""}))

    def check_removed(self, box):
        self.assertEqual(self.said.getvalue(), "")
        self.assertCountEqual(os.listdir(box.path.parent), [".git", "pyproject.toml", SENTINEL])
        self.assertEqual((self.outside / "file").read_text(), "safe")

    def test_closed_and_read_only_content_goes(self):
        for mode in (0o000, 0o100, 0o300, 0o400, 0o500):
            with self.subTest(oct(mode)), self.as_ordinary_user():
                with self.new_sandbox() as box:
                    for path in (box.path / "a/b/file", box.path / "a/b", box.path / "a", box.path, box.home):
                        path.chmod(mode)
                self.check_removed(box)

    def test_closed_folders_go_where_chmod_cannot_avoid_links(self):
        def chmod(*args, follow_symlinks=True, real=os.chmod, **options):
            if not follow_symlinks:
                raise NotImplementedError
            real(*args, **options)

        with self.as_ordinary_user(), mock.patch("os.chmod", chmod), self.new_sandbox() as box:
            (box.path / "a").chmod(0)
        self.check_removed(box)

    def test_links_are_never_followed_even_to_repair_permissions(self):
        file = self.outside / "file"
        with self.as_ordinary_user(), self.new_sandbox() as box:
            for name, target in {"folder": self.outside, "file": file, "loop": "loop", "up": ".."}.items():
                (box.path / "a" / name).symlink_to(target)
            os.link(file, box.path / "a/twin")
            os.mkfifo(box.path / "a/pipe")
            for path, mode in ((file, 0o400), (self.outside, 0o500), (box.path / "a", 0)):
                path.chmod(mode)
        self.check_removed(box)
        self.assertEqual([path.stat().st_mode & 0o777 for path in (file, self.outside)], [0o400, 0o500])

    def test_a_repo_swapped_for_a_link_loses_only_the_link(self):
        with self.new_sandbox() as box:
            shutil.rmtree(box.path)
            box.path.symlink_to(self.outside)
        self.check_removed(box)

    def test_a_folder_swapped_for_a_link_halfway_is_not_entered(self):
        def swap_then_open(parent, name, real=posix_removal._open_for_emptying):
            if name == "b":
                shutil.rmtree(box.path / "a/b")
                (box.path / "a/b").symlink_to(self.outside)
            return real(parent, name)

        with (
            mock.patch.object(posix_removal, "_open_for_emptying", swap_then_open),
            self.new_sandbox() as box,
        ):
            pass
        self.assertEqual((self.outside / "file").read_text(), "safe")
        self.assertIn(f"{box.path}/a/b: ", self.said.getvalue())

    def test_a_repo_that_is_already_gone_is_no_trouble(self):
        with self.new_sandbox() as box:
            shutil.rmtree(box.path)
        self.check_removed(box)

    def test_any_depth_goes(self):
        with self.new_sandbox() as box:
            os.chdir(box.path)
            for _ in range(1100):
                os.mkdir("deep")
                os.chdir("deep")
            os.chdir(self.project)
        self.check_removed(box)

    def test_what_stays_is_reported_with_the_reason(self):
        with self.as_ordinary_user(), self.new_sandbox() as box:
            box.path.parent.chmod(0o555)
        self.assertIn(f"Sandbox not removed:\n  {box.path}: Permission denied\n", self.said.getvalue())

    def test_one_stubborn_file_keeps_only_itself_and_the_companion(self):
        def unlink(name, real=os.unlink, **options):
            if name == "stuck":
                raise PermissionError(1, "Operation not permitted")
            real(name, **options)

        with mock.patch("os.unlink", unlink), self.new_sandbox() as box:
            stuck = box.write("a/stuck", "")
        self.assertEqual(sorted(box.path.rglob("*")), [stuck.parent, stuck])
        self.assertTrue(box.home.is_dir())
        self.assertIn(
            f"removed:\n  {stuck}: Operation not permitted\nSandbox preserved", self.said.getvalue()
        )

    def test_without_a_real_sentinel_nothing_is_deleted(self):
        for number, (level, as_link) in enumerate([(0, False), (1, False), (0, True), (1, True)]):
            os.environ["TEST_REPO_BASE"] = f"base{number}"
            with self.subTest(level=level, as_link=as_link):
                with self.new_sandbox() as box:
                    folder = box.path.parents[level]
                    (folder / SENTINEL).unlink()
                    if as_link:
                        (folder / SENTINEL).symlink_to(self.outside / "file")
                self.assertTrue((box.path / "a/b/file").exists() and (box.home / "a/file").exists())
                self.assertIn(f"{folder} has no sentinel file {SENTINEL}", self.said.getvalue())

    def test_the_caches_are_emptied_only_under_both_sentinels(self):
        caches = self.base / ".caches"
        entry = self.write(caches / "python/entry", "")
        for only in (self.base, caches):
            sentinel = self.write(only / SENTINEL, "")
            [problem] = removal.remove_cached(str(self.base), os.listdir(caches))
            self.assertIn("has no sentinel file", problem)
            self.assertTrue(entry.exists())
            sentinel.unlink()
        self.write(self.base / SENTINEL, "")
        self.write(caches / SENTINEL, "This is a base")
        self.assertEqual(
            (len(removal.remove_cached(str(self.base), os.listdir(caches))), entry.exists()), (1, True)
        )
        self.write(caches / SENTINEL, "")
        self.assertEqual(
            (removal.remove_cached(str(self.base), os.listdir(caches)), os.listdir(caches)), ([], [SENTINEL])
        )

    def test_a_suite_folder_swapped_for_a_link_is_left_alone(self):
        with self.new_sandbox() as box:
            box.path.parent.symlink_to(box.path.parent.rename(self.project / "moved"))
        self.assertTrue((box.path / "a/b/file").exists())
        self.assertIn("is not a real folder", self.said.getvalue())

    def test_only_what_is_named_like_a_sandbox_is_deleted(self):
        suite = self.sandbox().path.parent
        for name in ("notes", "notes-2024", "../../outside/x-1758158762762"):
            file = self.write(suite / name / "file", "")
            [problem] = removal.remove(SandboxPaths(str(self.base), "suite", name))
            self.assertIn("isn't named like a sandbox", problem)
            self.assertTrue(file.exists())

    def test_the_short_link_is_left_if_it_leads_elsewhere(self):
        with self.new_sandbox() as box:
            link = os.path.dirname(box.run(["printenv", "TMPDIR"]).stdout)
            os.unlink(link)
            os.symlink(self.outside, link)
        self.addCleanup(os.unlink, link)
        self.assertEqual(os.readlink(link), str(self.outside))
        self.check_removed(box)
