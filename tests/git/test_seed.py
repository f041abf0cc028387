import os
import shutil
import subprocess
from unittest import mock

from skyreach_testkit import SKYREACH_LAYOUT, CommandFailed, Layout
from skyreach_testkit.git import seed as git_seed
from tests.support import ScratchCase, needs_program


@needs_program("git")
class SeedCase(ScratchCase):
    def setUp(self):
        super().setUp()
        self.enter(mock.patch.dict(git_seed._images, clear=True))
        self.builds = self.enter(
            mock.patch.object(git_seed, "_commit_with_git", wraps=git_seed._commit_with_git)
        )

    def repo(self, layout=SKYREACH_LAYOUT):
        return self.sandbox(layout=layout, init_git=True)

    def first_and_cached(self, layout=SKYREACH_LAYOUT):
        before = self.builds.call_count
        boxes = [self.repo(layout), self.repo(layout)]
        self.assertEqual(self.builds.call_count, before + 1)
        return boxes


class FirstCommit(SeedCase):
    def test_it_is_one_commit_on_main_with_the_same_hash_everywhere(self):
        for box in self.first_and_cached():
            self.assertEqual(
                box.git("log", "--all", "--format=%H %D %an <%ae>"),
                "a57aa04b56dc11c28b5bcd0b8a17aac22913d070 HEAD -> main Test Author <test@example.invalid>\n",
            )
            self.assertEqual(box.git("ls-files"), "data/meta.yaml\ndata/trails.yaml\n")

    def test_every_repo_is_sound_and_clean(self):
        self.write("seed/run", "#!/bin/sh")
        (self.project / "seed/link").symlink_to("run")
        # Names of every length meet every padding of an index entry.
        awkward = {"n" * length: "x" for length in range(1, 10)} | {"é \n/-x": b"\0", "~/private": ""}
        awkward |= {".gitignore": "*.log\n", "a.log": "", ".gitattributes": "*.txt text\n", "a.txt": "a\r\n"}
        for layout in (
            Layout(),
            SKYREACH_LAYOUT,
            Layout.from_directory(self.project / "seed").merge(awkward),
        ):
            for box in self.first_and_cached(layout):
                with self.subTest(layout):
                    # This goes first, because `git status` repairs a stale index.
                    self.assertEqual(box.git("diff-index", "HEAD"), "")
                    self.assertEqual(box.git("status", "--porcelain"), "")
                    self.assertEqual(box.git("fsck", "--strict", "--full"), "")

    def test_a_same_size_edit_made_at_once_is_noticed(self):
        for _ in range(4):
            box = self.repo(Layout({"file": "old"}))
            (box.path / "file").write_text("new")
            self.assertEqual(box.git("diff-index", "--name-only", "HEAD"), "file\n")
            self.assertEqual(box.git("status", "--porcelain"), " M file\n")

    def test_sandboxes_share_no_file(self):
        first, second = self.first_and_cached()
        for path in (*first.path.rglob("*"), *second.path.rglob("*")):
            self.assertFalse(path.is_symlink() or path.name == "alternates", path)
            self.assertTrue(path.is_dir() or path.stat().st_nlink == 1, path)
        first.write("data/meta.yaml", "changed")
        first.commit()
        shutil.rmtree(first.path / ".git")
        for box in (second, self.repo()):
            self.assertEqual(box.git("log", "--format=%s") + box.git("status", "-s"), "Initial layout\n")

    def test_without_init_git_there_is_no_repository(self):
        self.assertFalse((self.sandbox(layout=SKYREACH_LAYOUT).path / ".git").exists())
        self.builds.assert_not_called()

    def test_missing_git_is_named_even_with_a_warm_cache(self):
        box = self.repo()
        os.environ["PATH"] = str(self.home)
        self.assertRaisesRegex(FileNotFoundError, "isn't on PATH: install git", self.repo)
        self.assertEqual(self.kept(), [box.path])
        # The interpreter's own folder is searched too, and git may be there.
        with mock.patch("skyreach_testkit.environment.lookup.which", return_value=None):
            self.assertRaisesRegex(FileNotFoundError, "isn't on PATH: install git", box.git, "status")

    def test_a_failing_git_is_quoted_and_leaves_nothing(self):
        os.environ["PATH"] = str(self.write("bin/git", "#!/bin/sh\necho too old >&2; exit 1").parent)
        self.assertRaisesRegex(RuntimeError, "failed at `git init`:\ntoo old", self.repo)
        self.assertEqual(self.kept(), [])


class Cache(SeedCase):
    def test_layouts_that_differ_in_any_way_get_their_own_commit(self):
        seed, layouts = self.write("seed/a", "x").parent, [Layout({"a": "y"}), Layout({"b": "x"})]
        for mode in (0o644, 0o755):
            (seed / "a").chmod(mode)
            layouts.append(Layout.from_directory(seed))
        (seed / "a").unlink()
        (seed / "a").symlink_to("x")
        boxes = [self.repo(layout) for layout in (*layouts, Layout.from_directory(seed))]
        self.assertEqual(len({box.git("rev-parse", "HEAD") for box in boxes}), 5)

    def test_an_equal_layout_is_served_from_it(self):
        for _ in range(2):
            self.repo(Layout({"a": "x"}))
        self.assertEqual(self.builds.call_count, 1)

    def test_it_drops_the_least_recently_used(self):
        self.enter(mock.patch.object(git_seed, "_MOST_IMAGES", 2))
        for name, builds in zip("abacab", (1, 2, 2, 3, 3, 4), strict=True):
            self.repo(Layout({name: ""}))
            self.assertEqual((self.builds.call_count, len(git_seed._images)), (builds, min(builds, 2)))

    def test_it_is_bounded_in_bytes(self):
        self.enter(mock.patch.object(git_seed, "_MOST_BYTES", 50_000))
        for size in (30_000, 30_000, 60_000):
            self.repo(Layout({"noise": os.urandom(size)}))
            [image] = git_seed._images.values()
            self.assertLess(git_seed._size(image), 50_000)


class Helpers(SeedCase):
    def test_commit_stages_everything_and_returns_the_hash(self):
        box = self.repo()
        box.write("new", "")
        (box.path / "data/meta.yaml").unlink()
        commit = box.commit("--not an option")
        shown = box.git("show", "--name-status", "--format=%H %s")
        self.assertEqual(shown, f"{commit} --not an option\n\nD\tdata/meta.yaml\nA\tnew\n")
        self.assertNotEqual(box.commit(), commit)

    def test_a_failure_raises_with_gits_message(self):
        self.assertRaisesRegex(CommandFailed, "unknown revision", self.repo().git, "log", "absent")

    def test_stubs_and_env_do_not_reach_the_helper(self):
        box = self.repo()
        box.stub("git")
        box.env["GIT_DIR"] = "/nonexistent"
        self.assertEqual(box.git("branch", "--show-current"), "main\n")

    def test_git_run_by_hand_can_commit_and_starts_no_maintenance(self):
        self.write(self.home / ".gitconfig", "[commit]\ngpgSign = true\n[gpg]\nprogram = false\n")
        for box in self.first_and_cached():
            command = ["git", "commit", "--allow-empty", "-m", "x"]
            trace = subprocess.check_output(
                command, cwd=box.path, env={**os.environ, "GIT_TRACE": "1"}, stderr=subprocess.STDOUT
            )
            self.assertNotRegex(trace, rb"git (maintenance|gc)")
