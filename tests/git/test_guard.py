"""Git never reaches the checkout that the sandboxes are in, or its owner's settings."""

import os
import shutil
import subprocess

from skyreach_testkit import CommandFailed, Layout
from tests.support import GIT_WITHOUT_MAINTENANCE, ScratchCase, needs_program


@needs_program("git")
class CheckoutCase(ScratchCase):
    """The scratch project is a checkout with an uncommitted edit, and no test may change a byte of it."""

    def setUp(self):
        super().setUp()
        self.write("work", "committed")
        self.by_hand("init")
        self.by_hand("add", ".")
        self.by_hand("-c", "user.name=Dev", "-c", "user.email=dev@example.invalid", "commit", "-m", "real")
        self.write("work", "uncommitted")
        self.before = self.checkout()

    def tearDown(self):
        self.assertEqual({path for path, _ in self.checkout().items() ^ self.before.items()}, set())

    def checkout(self):
        paths = (self.project / "work", *self.project.glob(".git/**/*"))
        return {path: path.read_bytes() for path in paths if path.is_file()}

    def by_hand(self, *args, cwd=None):
        command = [*GIT_WITHOUT_MAINTENANCE, *args]
        return subprocess.run(command, cwd=cwd or self.project, capture_output=True, check=not cwd)

    def sandbox(self, **settings):
        # Isolation would hide a failure of the guards under test. Unique content keeps git's cache out of it.
        settings.setdefault("layout", Layout({"sub/file": f"{self.scratch}\r\n"}))
        return super().sandbox(isolation=None, **settings)

    def shell(self, box, script):
        return box.run(["sh", "-ec", script], check=True).stdout


class Climbing(CheckoutCase):
    def test_the_program_and_the_helper_find_no_repository_wherever_the_base_is(self):
        (self.tmp / "link").symlink_to(self.write("linked/file", "").parent)
        for base in ("", ".", "with:colon", str(self.tmp / "link")):
            os.environ["TEST_REPO_BASE"] = base
            with self.subTest(base):
                box = self.sandbox()
                self.assertRaisesRegex(CommandFailed, "not a git repository", box.commit)
                for folder in (".", "sub", "$HOME", "$TMPDIR"):
                    result = box.run(["sh", "-c", f'cd "{folder}" && git reset --hard'])
                    self.assertIn("not a git repository (or any", result.stderr)
                self.assertEqual(self.shell(box, "git config --global a.b c; git config a.b"), "c\n")

    def test_git_run_by_hand_stops_and_names_the_cure(self):
        box = self.sandbox()
        for folder in (box.path, box.path / "sub", box.home):
            # Newer gits name the barrier, where older ones quote it.
            said = self.by_hand("reset", "--hard", cwd=folder).stderr
            self.assertRegex(said, b"not a git repo.*init_git|not point to a valid repository: .*/suite/.git")
        self.assertIn("init_git", (box.path.parent / ".git").read_text())

    def test_a_hooks_variables_are_not_inherited(self):
        git = f"{self.project}/.git"
        self.machine_has(GIT_DIR=git, GIT_COMMON_DIR=git, GIT_WORK_TREE=str(self.project))
        self.machine_has(GIT_INDEX_FILE=f"{git}/index", GIT_OBJECT_DIRECTORY=f"{git}/objects")
        box = self.sandbox(init_git=True)
        box.write("new", "text")
        box.commit("helper")
        self.shell(box, "echo more >new; git commit -am program; git reset --hard")
        self.assertEqual(box.git("log", "--format=%s"), "program\nhelper\nInitial layout\n")

    def test_a_copied_worktree_is_cut_off_from_its_branch(self):
        worktree = self.scratch / "worktree"
        self.by_hand("worktree", "add", worktree)
        self.before = self.checkout()
        box = self.sandbox(layout=Layout.from_directory(worktree), init_git=True)
        box.commit("copy")
        self.assertEqual(box.git("log", "--format=%s"), "copy\nInitial layout\n")
        box = self.sandbox()
        shutil.copytree(worktree, box.path, dirs_exist_ok=True)
        for options in ([], ["-C", "sub"], ["-C", box.home, f"--git-dir={box.path}/.git"]):
            self.assertRaisesRegex(ValueError, r"\.git leads to .*worktrees", box.git, *options, "add", ".")

    def test_the_helper_refuses_options_and_links_that_lead_out(self):
        box = self.sandbox()
        for options in (
            ["-C", self.project],
            ["-c", "a.b=c", "-C", "sub", "-C", "../../../.."],
            [f"--git-dir={self.project}/.git"],
            ["--no-pager", "--work-tree", self.project],
            ["--attr-source", "HEAD", "-C", self.project],
            ["--config-env", "a.b=HOME", "--literal-pathspecs", "-C", self.project],
            ["--an-option-of-tomorrow", "value", "-C", self.project],
            ["--git-dir=../.git", "-C", "sub", "-C", ".."],
        ):
            with self.subTest(options), self.assertRaisesRegex(ValueError, "acts on the sandbox only"):
                box.git(*options, "reset", "--hard")
        (box.path / ".git").symlink_to(self.project / ".git")
        self.assertRaisesRegex(ValueError, "acts on the sandbox only", box.commit)

    def test_a_short_timeout_is_for_the_program_and_not_for_the_helper(self):
        for timeout in (0, 0.001):
            self.assertEqual(self.sandbox(init_git=True, timeout=timeout).git("status", "--short"), "")

    def test_the_helper_works_in_other_repositories_of_the_sandbox(self):
        box = self.sandbox(init_git=True)
        box.git("worktree", "add", box.home / "side")
        self.assertEqual(box.git("-C", box.home, "-C", "side/sub", "branch", "--show-current"), "side\n")


class Settings(CheckoutCase):
    def test_personal_settings_reach_neither_the_seed_nor_later_commits(self):
        self.write(self.home / "template/hooks/pre-commit", "#!/bin/sh\nexit 1")
        config = self.write(
            self.home / ".gitconfig",
            "[user]\nname = Dev\n[commit]\ngpgSign = true\n[gpg]\nprogram = false\n"
            "[init]\ndefaultBranch = trunk\n"
            f"[core]\nautocrlf = true\nhooksPath = {self.home}/template/hooks\n",
        )
        self.write(self.home / ".config/git/ignore", "*")
        self.write(self.home / ".config/git/attributes", "* text")
        self.machine_has(GIT_CONFIG_GLOBAL=str(config), GIT_CONFIG_SYSTEM=str(config), GIT_AUTHOR_NAME="Dev")
        self.machine_has(XDG_CONFIG_HOME=f"{self.home}/.config", GIT_TEMPLATE_DIR=f"{self.home}/template")
        self.machine_has(GIT_CONFIG_PARAMETERS="'user.name=Dev'", GIT_DEFAULT_HASH="sha256")
        seeded, own = self.sandbox(init_git=True), self.sandbox()
        self.shell(own, "git init; git add .; git commit -m first")
        for box in (seeded, own):
            self.assertEqual(len(box.commit()), 40)
            self.assertEqual(box.git("log", "--format=%an,%D"), "Test Author,HEAD -> main\nTest Author,\n")
            self.assertEqual(box.git("show", "HEAD~:sub/file"), f"{self.scratch}\r\n")

    def test_the_programs_own_identity_is_honoured(self):
        commit = "git commit -q --allow-empty -m x; git log -1 --format=%an"
        for init_git, setup in (
            (True, "git config user.name Own"),
            (False, "git init -q; git config user.name Own"),
            (False, "git config --global user.name Own; git init -q"),
        ):
            with self.subTest(setup, init_git=init_git):
                self.assertEqual(self.shell(self.sandbox(init_git=init_git), f"{setup}; {commit}"), "Own\n")

    def test_a_repository_of_the_programs_starts_no_maintenance(self):
        script = "git init -q; git config gc.auto; GIT_TRACE=1 git commit -q --allow-empty -m x 2>&1"
        output = self.shell(self.sandbox(), script)
        self.assertRegex(output, r"^0\n.*git commit")
        self.assertNotRegex(output, "git (maintenance|gc)")
