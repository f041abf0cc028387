"""``keep``, ``tmp``, ``base``, ``add_repo``, ``aliases`` and ``merge_stderr``."""

import contextlib
import io
import os

from skyreach_testkit import Isolation, Layout
from tests.cli.harness import record_of
from tests.runners.test_case import InnerCase
from tests.support import PYTHON, ScratchCase, needs_landlock, needs_program, sh


class Keep(ScratchCase):
    def test_it_keeps_a_passing_sandbox_and_records_why(self):
        with contextlib.redirect_stderr(io.StringIO()) as said, self.new_sandbox() as box:
            box.keep("to look at the cache")
        self.assertEqual(self.kept(), [box.path])
        self.assertIn(f"to look at the cache\nSandbox preserved at {box.path}/", said.getvalue())
        self.assertEqual(record_of(box.path)["outcome"], "passed")
        self.assertIn("Kept:    to look at the cache", self.run_kit("show").stdout)

    def test_it_is_refused_once_the_sandbox_is_gone(self):
        with self.new_sandbox() as box:
            pass
        self.assertRaisesRegex(RuntimeError, "has ended", box.keep, "too late")


class Folders(InnerCase):
    def test_tmp_is_where_commands_put_temporary_files(self):
        box = self.sandbox()
        box.write(box.tmp / "given", "given\n")
        box.assert_exit(sh(box, 'cat "$TMPDIR/given"; touch "$TMPDIR/made"'), stdout="given\n")
        self.assertCountEqual(os.listdir(box.tmp), ["given", "made"])

    def test_base_is_under_the_project_and_the_variable_wins(self):
        self.assertEqual(self.sandbox(base="out/repos").path.parents[1], self.project / "out/repos")
        seen = []
        self.run_inner(lambda case: seen.append(case.repo.parents[1]), repo_base=self.scratch / "far")
        self.assertEqual(seen, [self.scratch / "far"])
        os.environ["TEST_REPO_BASE"] = "chosen"
        self.assertEqual(self.sandbox(base="out/repos").path.parents[1], self.project / "chosen")


@needs_program("git")
class AddRepo(ScratchCase):
    def test_a_bare_one_can_be_cloned_and_pushed_to(self):
        box = self.sandbox()
        remote = box.add_repo("~/origin.git", Layout({"a": "A\n"}), bare=True)
        self.assertEqual(remote, box.home / "origin.git")
        self.assertEqual(box.git("-C", remote, "rev-parse", "--is-bare-repository"), "true\n")
        script = 'git clone -q "$1" . && cat a && git commit -qm Two --allow-empty && git push -q'
        box.assert_exit(sh(box, script, remote), stdout="A\n", stderr="")
        self.assertEqual(box.git("-C", remote, "log", "--format=%s", "main"), "Two\nInitial layout\n")
        box.git("-C", remote, "fsck", "--strict")

    def test_one_with_a_work_tree_is_clean(self):
        box = self.sandbox(init_git=True)
        for name in ("libs/one", "libs/two"):
            other = box.add_repo(name, Layout({"b/c": "C"}))
            self.assertEqual(box.git("-C", other, "status", "--short", "--branch"), "## main\n")
            self.assertEqual((box.path / name / "b/c").read_text(), "C")

    def test_it_overwrites_nothing_and_stays_inside(self):
        box = self.sandbox(layout=Layout({"full/file": "mine"}))
        for path in ("full", "full/file", "."):
            self.assertRaisesRegex(FileExistsError, "exists already", box.add_repo, path)
        self.assertRaisesRegex(ValueError, "outside the sandbox", box.add_repo, self.project / "stray")
        self.assertRaisesRegex(ValueError, "'~/' paths", box.add_repo, "new", Layout({"~/a": ""}))
        self.assertRaisesRegex(TypeError, "must be a Layout", box.add_repo, "new", {"a": ""})
        self.assertEqual([path.name for path in box.path.rglob("*")], ["full", "file"])


class Aliases(ScratchCase):
    @needs_program("git")
    def test_a_git_hook_calls_the_program_by_its_alias(self):
        self.write("src/notes/__main__.py", "import sys; sys.exit(f'refused {sys.argv[1:]}')")
        box = self.sandbox(
            init_git=True, aliases={"notes": (PYTHON, "-m", "notes")}, env={"COVERAGE_*": None}
        )
        box.write(".git/hooks/pre-commit", "#!/bin/sh\ncd /; notes check 'a b'\n")
        result = box.run(["git", "commit", "--allow-empty", "-m", "x"])
        box.assert_exit(result, 1, stderr="refused ['check', 'a b']\n")

    def test_words_stay_words_and_scripts_are_found_from_any_folder(self):
        self.write("cli/tool.sh", 'printf "%s\\n" "$@"')
        odd = "$(touch made) it's \x1b\n{repo}"
        box = self.sandbox(
            layout=Layout({"bin/own": "#!/bin/sh\necho own"}),
            aliases={"tool": ("sh", "cli/tool.sh", odd), "own": ["bin/own"]},
        )
        box.assert_exit(sh(box, "cd bin; tool; own"), stdout=f"{odd.format(repo=box.path)}\nown\n")

    def test_a_stub_wins_and_passes_through_to_the_alias_of_a_programs_own_name(self):
        box = self.sandbox(aliases={"seq": ("seq", "-s", "+")})
        box.stub("seq").on(passthrough=True).on("9", stdout="stubbed\n")
        box.assert_exit(sh(box, "seq 9; seq 2"), stdout="stubbed\n1+2\n")
        box.assert_exit(box.run(["seq", "3"]), stdout="1+2+3\n")

    @needs_landlock
    def test_its_program_is_readable_under_an_allow_list(self):
        tool = self.write(self.home / "opt/tool", "#!/bin/sh\necho ran")
        box = self.sandbox(aliases={"tool": [tool]}, isolation=Isolation(deny_read=["/"]))
        box.assert_exit(sh(box, "tool"), stdout="ran\n")

    def test_mistakes_are_explained(self):
        for aliases, error, message in (
            ({"a/b": ["true"]}, ValueError, "named like a program"),
            ({"a": "true"}, TypeError, "the alias 'a' must be a list"),
            ({"a": []}, ValueError, "is empty"),
            (["a"], TypeError, "must be a mapping"),
        ):
            self.assertRaisesRegex(error, message, self.new_sandbox, aliases=aliases)
        box = self.sandbox(aliases={"a": ["no-such-program"]})
        self.assertRaisesRegex(FileNotFoundError, "'no-such-program'", sh, box, "! a")


class MergedStreams(ScratchCase):
    def test_stdout_has_both_in_their_true_order(self):
        box, args = self.sandbox(), ["sh", "-c", "for n in $(seq 500); do echo out$n; echo err$n >&2; done"]
        expected = "".join(f"out{n}\nerr{n}\n" for n in range(1, 501))
        for result in (box.run(args, merge_stderr=True), box.spawn(args, merge_stderr=True).wait()):
            box.assert_exit(result, stdout=expected)
            self.assertEqual(result.stderr, "")
