"""``assertUnchanged`` sees every kind of change, names it, and takes git's housekeeping for none."""

import ast
import subprocess
import tempfile
import unittest
from unittest import mock

from skyreach_testkit import Layout, SandboxTestCase
from skyreach_testkit.git import state
from tests.support import PYTHON, ScratchCase, needs_module, needs_program

LAYOUT = Layout({"a.txt": "one\n", "data/b.txt": "b\n", "empty/": None, "~/.rc": "x\n"})
HASH = "[0-9a-f]{7}"
# A script that prepares, a script inside the block, and all that the failure must list.
CHANGES = [
    ("", "echo two > a.txt", r"modified a.txt\n +--- before.*-one\n +\+two"),
    ("", "rm data/b.txt", r"deleted data/b.txt\n.*-b"),
    ("", "mkdir -p new/inner", "created the folder new/inner/"),
    ("", "mkdir new; touch new/file", "created new/file"),
    ("", "rmdir empty", "deleted the folder empty/"),
    ("", "rmdir empty; touch empty", "created empty\n  deleted the folder empty/"),
    ("", "chmod 600 a.txt", "changed the mode of a.txt from 644 to 600"),
    ("", "chmod +x a.txt", r"modified a.txt \(file -> executable\)"),
    (
        "",
        "chmod 700 data",
        "changed the mode of data/ from 755 to 700",
    ),
    ("ln -s a.txt link", "ln -sf data link", r"modified link\n.*\+data.*"),
    ("", "touch ~/.new", "created ~/.new"),
    ("", "mkdir -p ~/.cache/tool", "created the folder ~/.cache/tool/"),
    ("", "mkdir '~'; touch './~/.rc'", "created ./~/.rc"),
    ("", "git commit --allow-empty -m x", f"git: branch main moved from {HASH} to {HASH}"),
    ("", "git tag v1", "git: new tag v1"),
    ("git tag v1; git pack-refs --all", "git tag -d v1", "git: deleted tag v1"),
    ("", "git switch -c topic", "git: HEAD moved from branch main to branch topic\n  git: new branch topic"),
    ("", "git checkout --detach", f"git: HEAD moved from branch main to {HASH}"),
    ("", "git notes add -m x", "git: new ref refs/notes/commits"),
    ("touch c", "git add c", "git: staged the new file c"),
    ("echo two > a.txt", "git add a.txt", "git: changed what is staged for a.txt"),
    ("", "git update-index --skip-worktree a.txt", "git: changed what is staged for a.txt"),
    ("", "git rm --cached a.txt", "git: staged the removal of a.txt"),
    (
        "for n in 1 2; do echo $n > a.txt; git stash; done",
        "git stash drop 'stash@{1}'",
        "git: the stash changed: it had 2 entries, and has 1",
    ),
    ("", "git config core.hooksPath h", "git: set core.hookspath to 'h' in the configuration"),
    ("", "git config user.name Me", "git: set user.name to 'Me' in the configuration, from 'Test Author'"),
    ("", "git config --unset user.name", "git: unset user.name in the configuration"),
    ("", "git config --global a.b c", r"created ~/.gitconfig\n.*"),
    ("", "touch .git/hooks/pre-push", "new git hook .git/hooks/pre-push"),
    ("touch .git/hooks/pre-push", "chmod +x .git/hooks/*", "changed git hook .git/hooks/pre-push"),
    ("", "echo x > .git/info/exclude", r"created .git/info/exclude\n.*\+x"),
    ("", "touch .git/index.lock", "created .git/index.lock"),
    ("", "git init data", "new git repository data/.git/"),
    ("", "rm -r .git", "deleted or damaged the git repository .git/"),
    ("", "echo '[' >> .git/config", "deleted or damaged the git repository .git/"),
    ("echo '[' >> .git/config", "touch .git/refs/heads/x", "created .git/refs/heads/x"),
    ("git commit --allow-empty -m x", "echo ref: refs/heads/.. > .git/HEAD", "deleted or damaged .*"),
    ("", "touch 1 2 3 4 5; echo text > 6", "created 1\n.*created 6"),
    (
        "for n in 2 3; do echo $n > a.txt; git commit -am x; done",
        "rm .git/objects/$(git rev-parse HEAD~:a.txt | sed 's,..,&/,')",
        f"git: lost 1 object that the history needs, such as {HASH}",
    ),
    (
        "for n in 2 3; do git commit --allow-empty -m x; done",
        "rm .git/objects/$(git rev-parse HEAD~ | sed 's,..,&/,')",
        "(git: lost 1 object|deleted or damaged) .*",
    ),
    (
        "echo staged > c; git add c",
        "rm .git/objects/$(git rev-parse :c | sed 's,..,&/,')",
        "git: lost 1 object .*",
    ),
    ("git init --bare ~/r.git", "git push ~/r.git main", "git, in ~/r.git/: new branch main"),
    ("git clone . copy", "git -C copy tag v1", "git, in copy/.git/: new tag v1"),
    (
        "git worktree add w",
        "git -C w rm --cached a.txt",
        "git, in .git/worktrees/w/: staged the removal of a.txt",
    ),
]
NO_CHANGES = [
    ("git tag v1; git commit --allow-empty -m x", "git gc --prune=now; git reflog expire --all --expire=now"),
    ("", "touch a.txt; git status; git update-index --index-version 4; git reset"),
    ("", "git tag v1; git tag -d v1; git config a.b c; git config --unset a.b; git commit --dry-run || :"),
    ("echo 2 > a.txt; git stash", "git gc"),
    ("echo loose | git hash-object -w --stdin", "git prune"),
    ("git config rerere.enabled true", "git rerere"),
    ("", "git fetch . main; git commit-graph write --reachable; git update-server-info"),
    ("git clone --bare . r.git", "git -C r.git gc; git push --dry-run r.git main:other"),
    ("", 'cp a.txt "$TMPDIR/a"; mv "$TMPDIR/a" a.txt; touch "$TMPDIR/scratch"'),
]


def has_reftable():
    with tempfile.TemporaryDirectory() as folder:
        command = "git init --ref-format=reftable"
        return subprocess.run(command, shell=True, cwd=folder, capture_output=True).returncode == 0


@needs_program("git")
class Unchanged(ScratchCase):
    def changes_of(self, before, script, **options):
        with self.new_sandbox(layout=LAYOUT, init_git=True) as sandbox:
            if before:
                sandbox.run(["sh", "-ec", before], check=True)
            try:
                with sandbox.assert_unchanged(**options):
                    sandbox.run(["sh", "-ec", script], check=True)
            except AssertionError as error:
                changes, _, self.advice = str(error).partition("\nTo allow that, write ignore=")
                return changes.removeprefix("the block had to change nothing, but it did:\n  ")
        return ""

    def test_each_change_is_named_with_an_ignore_that_allows_it(self):
        for before, script, expected in CHANGES:
            with self.subTest(script):
                self.assertRegex(self.changes_of(before, script), rf"(?s)\A{expected}\Z")
                self.assertEqual(self.changes_of(before, script, ignore=ast.literal_eval(self.advice)), "")

    def test_git_is_asked_again_only_if_its_folder_differs(self):
        for script, looks in (("git log; touch .git/HEAD", 1), ("git pack-refs --all", 2)):
            with mock.patch.object(state, "read_state", wraps=state.read_state) as read_state:
                self.assertEqual(self.changes_of("", script), "")
            self.assertEqual(read_state.call_count, looks, script)

    def test_a_change_shows_although_no_file_that_was_read_in_the_git_folder_differs(self):
        elsewhere = 'mv .git/{0} "$TMPDIR"; '
        for before, script, ignore in (
            (elsewhere.format("refs") + 'ln -s "$TMPDIR/refs" .git', "git tag v1", []),
            (
                elsewhere.format("objects") + "mkdir -p .git/objects/info; "
                'echo "$TMPDIR/objects" > .git/objects/info/alternates',
                'rm -r "$TMPDIR"/objects/*',
                [],
            ),
            ('cp -r .git "$TMPDIR/common"; echo "$TMPDIR/common" > .git/commondir', "git tag v1", []),
            ("git worktree add -q linked", "git -C linked checkout -q --detach", []),
            ("", "rm -r .git/refs", []),
            ("git tag v1; git pack-refs --all", "git tag -d v1", [".git/packed-refs"]),
            (
                "head -c 2000000 /dev/urandom > big; git add big; git commit -qm big; git gc -q",
                "chmod u+w .git/objects/pack/*.pack; : > $(ls .git/objects/pack/*.pack); "
                "chmod u-w .git/objects/pack/*.pack",
                [],
            ),
        ):
            with self.subTest(script):
                self.assertIn("git", self.changes_of(before, script, ignore=ignore))

    def test_the_mode_of_the_repo_itself_counts_and_no_ignore_is_offered_for_it(self):
        self.assertEqual(self.changes_of("", "chmod 700 ."), "changed the mode of ./ from 755 to 700")
        self.assertEqual(self.advice, "")

    def test_the_ignore_to_paste_keeps_the_tests_own_and_stays_short(self):
        script = "touch x.log '~'; mkdir -p ~/.cache/a; touch ~/.cache/a/b; cd data; touch $(seq 30)"
        self.changes_of("", script, ignore=["*.log"])
        self.assertEqual(self.advice, "['*.log', 'data/', '~', '~/.cache/']")

    def test_an_ignored_folder_covers_what_is_in_it_and_no_more(self):
        script = "mkdir -p ~/.cache/tool .cache; git init ~/.cache/tool; touch ~/.cache2 .cache/x"
        self.assertEqual(
            self.changes_of("", script, ignore=["~/.cache"]), "created .cache/x\n  created ~/.cache2"
        )
        self.assertEqual(self.changes_of("", script, ignore=["~/.cache/tool", "~/.cache2", ".cache"]), "")

    def test_a_repository_whose_head_is_ignored_still_goes_by_meaning(self):
        self.assertEqual(
            self.changes_of("", "git gc; git switch -c b", ignore=[".git/HEAD"]), "git: new branch b"
        )

    def test_times_sees_a_file_that_was_rewritten_or_touched(self):
        for script, expected in (
            ("echo one > a.txt", "rewrote or touched a.txt"),
            ("touch ~/.rc", "rewrote or touched ~/.rc"),
            ('cp -p a.txt "$TMPDIR"; cp -p "$TMPDIR/a.txt" .', "rewrote or touched a.txt"),
            ("touch .git/hooks/mine", "rewrote or touched .git/hooks/mine"),
            ("chmod 600 a.txt", "changed the mode of a.txt from 644 to 600"),
            ("cat a.txt; git status; git gc; git config user.name 'Test Author'; git reset", ""),
        ):
            with self.subTest(script):
                self.assertEqual(self.changes_of("touch .git/hooks/mine", script, times=True), expected)
        self.assertEqual(self.changes_of("", "touch a.txt", times=True, ignore=["a.txt"]), "")

    def test_times_sees_a_rewrite_that_follows_the_write_at_once(self):
        sandbox = self.sandbox()
        for _ in range(20):
            path = sandbox.write("file", "same")
            with self.assertRaisesRegex(AssertionError, "rewrote"), sandbox.assert_unchanged(times=True):
                path.write_text("same")

    @unittest.skipUnless(has_reftable(), "needs git 2.45, which has reftable")
    def test_reftable_hides_no_operation_in_progress(self):
        start = "git init --ref-format=reftable r; cd r; git commit --allow-empty -m x"
        picking = f"{start}; git update-ref CHERRY_PICK_HEAD HEAD"
        self.assertEqual(
            self.changes_of(picking, "git -C r cherry-pick --quit"),
            "git, in r/.git/: deleted ref CHERRY_PICK_HEAD",
        )
        self.assertEqual(self.changes_of(start, "cd r; git reset; git gc"), "")

    def test_housekeeping_and_what_is_undone_are_no_change(self):
        for before, script in NO_CHANGES:
            with self.subTest(script):
                self.assertEqual(self.changes_of(before, script), "")

    def test_ignore_covers_files_folders_and_parts_of_gits_state(self):
        script = "mkdir -p ~/.cache/tool logs tmp; touch ~/.cache/tool/x logs/a.log ~/b.log"
        script += "; git tag v1; git branch b"
        ignore = ["~/.cache/**", "**/*.log", "tmp", ".git/refs/tags/*"]
        self.assertEqual(self.changes_of("", script, ignore=ignore), "git: new branch b\n  created ~/b.log")
        with self.assertRaisesRegex(TypeError, "ignore must be a list"):
            self.sandbox().assert_unchanged(ignore="*.log")

    def test_a_repositorys_own_commands_are_not_run_and_no_stub_is_met(self):
        sandbox = self.sandbox(init_git=True, layout=LAYOUT)
        sandbox.git("config", "core.fsmonitor", "touch ran; false")
        stub = sandbox.stub("git")
        with sandbox.assert_unchanged():
            pass
        self.assertEqual(((sandbox.path / "ran").exists(), stub.calls), (False, []))

    @needs_module("pre_commit")
    def test_the_mixin_sees_a_real_pre_commit_install(self):
        def test_it(case):
            with case.assertUnchanged(ignore=["~/.cache/**"]):
                case.run_command([PYTHON, "-m", "pre_commit", "install"], check=True)

        members = {"project_root": self.project, "init_git": True, "test_it": test_it}
        [(_, text)] = type("Inner", (SandboxTestCase,), members)("test_it").run().failures
        self.assertIn("but it did:\n  new git hook .git/hooks/pre-commit\nTo allow that", text)

    def test_git_runs_in_another_repository_of_the_sandbox(self):
        sandbox = self.sandbox(init_git=True)
        other = sandbox.add_repo("~/other", Layout({"theirs": ""}))
        for cwd in (other, "~/other"):
            self.assertEqual(sandbox.git("ls-files", cwd=cwd), "theirs\n")
        with self.assertRaisesRegex(ValueError, "outside the sandbox"):
            sandbox.git("status", cwd=self.project)
        sandbox.write("linked/.git", f"gitdir: {self.project}/.git\n")
        for args in (["status"], ["-C", "../..", "status"]):
            with self.assertRaisesRegex(ValueError, "acts on the sandbox only"):
                sandbox.git(*args, cwd="linked")
