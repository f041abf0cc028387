import os

from skyreach_testkit import Isolation
from tests.builds.test_from_build import built_by
from tests.support import ScratchCase, needs_landlock, sandbox_warnings, sh

# The files are old, or git would distrust their times and compare their content anyway.
FILES = (
    "mkdir -p dir; echo a > a; echo b > dir/b; echo c > dir/bc; touch -d '1 hour ago' a dir/*; ln -s a link"
)
COMMIT = f"{FILES}; git add .; git commit -qm first"


class Copied(ScratchCase):
    def assertClean(self, box, git="git"):
        script = f"{git} diff-index HEAD && {git} diff-files && {git} status -s -uno && {git} fsck"
        box.assert_exit(sh(box, script), stdout="", stderr="")

    def test_every_kind_of_index(self):
        for start in (
            "git init -q",
            "git init -q --object-format=sha256",
            "git init -q; git config index.version 4",
            "git init -q; git config feature.manyFiles true",
            "git init -q; git config core.splitIndex true",
            "git init -q; git config core.untrackedCache true; git config index.threads 2",
            "git init -q; echo '* filter=up' > .gitattributes; git config filter.up.clean 'tr a-z A-Z'",
        ):
            with self.subTest(start):
                layout = built_by(f"set -e; {start}; {COMMIT}; echo d >> a; git commit -qam more; git status")
                self.assertClean(self.sandbox(layout=layout, strict=True))

    def test_files_that_the_build_touched_moved_or_linked(self):
        layout = built_by(f"git init -q; {COMMIT}; touch a; cp -r dir x; rm -r dir; mv x dir; ln dir/b b")
        self.assertClean(self.sandbox(layout=layout))

    def test_work_trees_elsewhere(self):
        script = f"""set -e
            git init -q; {COMMIT}; git worktree add -q ~/linked; git clone -q . ~/clone
            git clone -q . module; git submodule -q add ./module module; git submodule -q absorbgitdirs
            git commit -qm module
            cd; {FILES}; git init -q --bare dots; git --git-dir=dots config core.bare false
            git --git-dir=dots config core.worktree "$HOME"
            git --git-dir=dots add a dir; git --git-dir=dots commit -qm dots
        """
        box = self.sandbox(layout=built_by(script), strict=True)
        for git in (
            "git -C module",  # First, since a status of its parent would refresh its index.
            "git",
            "git -C ~/linked",
            "git -C ~/clone",
            'git --git-dir="$HOME/dots"',
        ):
            with self.subTest(git):
                self.assertClean(box, git)
        self.assertEqual(box.git("--git-dir=dots", "config", "core.worktree", cwd="~/"), f"{box.home}\n")
        self.assertEqual(box.git("remote", "get-url", "origin", cwd="~/clone"), f"{box.path}/.\n")
        self.assertEqual(box.git("rev-parse", "--git-common-dir", cwd="~/linked"), f"{box.path}/.git\n")

    def test_what_is_dirty_stays_dirty(self):
        script = f"git init -q; {COMMIT}; echo A > a; rm link; chmod +x dir/bc; touch new later; git add new"
        box = self.sandbox(layout=built_by(script + "; git add -N later").merge({"dir/b": "B\n"}))
        changes = " M a| M dir/b| M dir/bc| A later| D link|A  new|"
        self.assertEqual(box.git("status", "--short"), changes.replace("|", "\n"))

    def test_an_edit_within_the_tick_of_the_commit_is_seen(self):
        script = "git init -q; echo a > a; git add a; git commit -qm a; touch -r a .git/index"
        box = self.sandbox(layout=built_by(script))
        status = (box.path / "a").stat()
        (box.path / "a").write_text("b\n")
        os.utime(box.path / "a", ns=(status.st_atime_ns, status.st_mtime_ns))
        self.assertEqual(box.git("status", "--short"), " M a\n")

    def test_a_tracked_file_that_names_the_build_is_changed_with_a_warning(self):
        with sandbox_warnings() as warnings:
            box = self.sandbox(layout=built_by(f'git init -q; pwd > path; basename "$PWD" > name; {COMMIT}'))
        self.assertRegex(str(warnings[0].message), r"git sees them as modified.*:\n +path$")
        self.assertEqual(box.git("status", "--short"), " M path\n")
        self.assertEqual((box.path / "path").read_text(), f"{box.path}\n")

    def test_a_separate_git_folder_and_a_bare_one_for_the_home(self):
        script = f"""set -e
            mkdir work; cd work; git init -q --separate-git-dir ../store; {COMMIT}
            cd; {FILES}; git init -q --bare dots; git --git-dir=dots --work-tree=. add a dir
            git --git-dir=dots --work-tree=. commit -qm dots
        """
        box = self.sandbox(layout=built_by(script))
        self.assertClean(box, "git -C work")
        self.assertClean(box, "git -C ~ --git-dir=dots --work-tree=.")

    @needs_landlock
    def test_the_builds_filter_is_isolated_and_its_hooks_do_not_run(self):
        script = f"""set -e
            git init -q; echo '* filter=f' > .gitattributes; {COMMIT}
            git config filter.f.clean 'touch ~/filtered {self.project}/stray; cat'
            mkdir -p .git/hooks; printf '#!/bin/sh\\ntouch hooked' > .git/hooks/post-index-change
            chmod +x .git/hooks/post-index-change
        """
        box = self.sandbox(layout=built_by(script))
        marks = (box.home / "filtered", self.project / "stray", box.path / "hooked")
        self.assertEqual([path.exists() for path in marks], [True, False, False])

    def test_a_folder_of_allow_write_may_be_made_after_the_opening(self):
        layout = built_by(f"git init -q; {COMMIT}")
        self.sandbox(layout=layout)
        box = self.sandbox(layout=layout, isolation=Isolation(allow_write=["out"]))
        (self.project / "out").symlink_to(self.tmp)
        box.run(["touch", self.project / "out/a"], check=True)

    def test_a_damaged_index_is_copied_as_it_is(self):
        box = self.sandbox(layout=built_by(f"git init -q; {COMMIT}; echo DIRC > .git/index"))
        self.assertEqual((box.path / ".git/index").read_text(), "DIRC\n")

    def test_init_git_keeps_the_builds_repository(self):
        layout = built_by(f"git init -q; {COMMIT}")
        box = self.sandbox(layout=layout.merge({"new": ""}), init_git=True)
        self.assertEqual((box.git("log", "--format=%s"), box.git("status", "-s")), ("first\n", "?? new\n"))
        box = self.sandbox(layout=layout.without(".git"), init_git=True)
        self.assertEqual(box.git("log", "--format=%s"), "Initial layout\n")

    def test_init_git_otherwise_commits_the_files(self):
        for layout in (built_by(FILES), built_by(f"{FILES}; pwd > path")) * 2:
            box = self.sandbox(layout=layout, init_git=True, strict=True)
            self.assertClean(box)
            self.assertEqual(box.git("status", "--short"), "")
