"""Aliases that take a program away, and aliases that hold secrets."""

import os
import shutil
import venv

from skyreach_testkit import Isolation
from tests.cli.harness import secret
from tests.support import PYTHON, ScratchCase, needs_program, sh


class TakenAway(ScratchCase):
    def test_no_way_of_looking_finds_it_and_all_else_is_found(self):
        box = self.sandbox(aliases={"uname": None})
        box.assert_exit(sh(box, "command -v uname || echo none"), stdout="none\n")
        box.assert_exit(sh(box, "env sh -c uname"), 127)
        code = "import shutil; print(shutil.which('uname'), bool(shutil.which('sed')))"
        box.assert_exit(box.run([PYTHON, "-c", code]), stdout="None True\n")
        self.assertRegex(sh(box, "ls missing").stderr, "^ls: ")
        for start in (box.run, box.spawn):
            with self.assertRaisesRegex(FileNotFoundError, "'uname', since its alias is None"):
                start(["uname"])
        box.assert_exit(box.run([shutil.which("uname")]))

    def test_every_copy_goes_and_its_neighbours_keep_their_own_folder(self):
        venv.create(self.project / "env", symlinks=True)
        for folder in ("env/bin", "node_modules/.bin"):
            self.write(f"{folder}/jq", "#!/bin/sh")
        box = self.sandbox(aliases={"jq": None})
        os.environ["PATH"] = f"{self.project}/env/bin:{os.environ['PATH']}"
        script = "command -v jq; python -c 'import sys; print(sys.prefix)'"
        box.assert_exit(sh(box, script), stdout=f"{self.project}/env\n")
        later = self.write("env/bin/later tool", '#!/bin/sh\necho "$0" "$@"')
        box.assert_exit(sh(box, "'later tool' 'a  b'"), stdout=f"{later} a  b\n")

    def test_a_stub_or_another_alias_can_still_stand_for_it(self):
        box = self.sandbox(aliases={"uname": None, "other": ["uname"]})
        box.assert_exit(box.run(["other"]), stdout=f"{os.uname().sysname}\n")
        box.stub("uname").on(stdout="stub")
        self.assertEqual([box.run(["uname"]).stdout, sh(box, "uname").stdout], ["stub"] * 2)

    @needs_program("git")
    def test_the_kits_own_git_still_works(self):
        box = self.sandbox(aliases={"git": None}, init_git=True)
        box.assert_exit(sh(box, "git status"), 127)
        self.assertEqual(len(box.commit()), 40)

    def stand_ins(self):
        return sorted((self.base / ".caches").glob("bin-*"))

    def test_sandboxes_share_a_stand_in_until_the_machine_changes(self):
        for name in ("jq", "old"):
            self.write(self.scratch / "bin" / name, "#!/bin/sh")
        self.machine_has(PATH=f"{self.scratch}/bin:{os.defpath}")

        def found():
            box = self.sandbox(aliases={"jq": None, "uname": None}, base=self.base)
            script = "for name in jq uname old new; do $name 2>/dev/null && echo $name; done; true"
            return sh(box, script).stdout

        self.assertEqual(found(), "old\n")
        made = self.stand_ins()
        self.assertEqual((found(), self.stand_ins()), ("old\n", made))
        (self.scratch / "bin/old").rename(self.scratch / "bin/new")
        self.assertEqual(found(), "new\n")

    def test_what_one_test_installs_into_a_stand_in_reaches_no_other(self):
        self.machine_has(PATH="/usr/bin:/bin")
        first = self.sandbox(aliases={"uname": None}, isolation=None)
        sh(first, 'ln -s /bin/true "$(dirname "$(command -v sed)")/uname"', check=True)
        second = self.sandbox(aliases={"uname": None})
        second.assert_exit(sh(second, "command -v uname; seq 1"), stdout="1\n")

    def test_a_folder_of_the_tests_own_leaves_nothing_among_the_caches(self):
        with self.new_sandbox(aliases={"own-tool": None}) as box:
            box.write("bin/own-tool", "#!/bin/sh")
            box.assert_exit(sh(box, "own-tool", env={"PATH": "{repo}/bin:" + os.environ["PATH"]}), 127)
        self.assertEqual(self.stand_ins(), [])

    def test_it_works_where_the_base_is_denied_or_the_caches_cannot_be_used(self):
        for name in ("jq", "other"):
            self.write(f"node_modules/.bin/{name}", "#!/bin/sh\necho ran")
        self.write(self.scratch / "taken/.caches", "")
        for base in ("denied", "taken"):
            isolation = Isolation(deny_read=[self.scratch / base])
            box = self.sandbox(aliases={"jq": None}, base=self.scratch / base, isolation=isolation)
            box.assert_exit(sh(box, "command -v jq; other"), stdout="ran\n")

    def test_a_kept_sandbox_has_no_links_to_programs_and_shell_lacks_it_too(self):
        with self.failing_sandbox("to keep it", aliases={"uname": None}) as box:
            box.run(["true"])
            self.fail("to keep it")
        self.assertEqual([path for path in box.home.parent.rglob("*") if path.is_symlink()], [])
        done = self.run_kit("shell", "--", "sh", "-c", "command -v uname; seq 1")
        self.assertEqual(done.stdout, "1\n")
        self.assertEqual([path for path in box.home.parent.rglob("*") if path.is_symlink()], [])


class Secrets(ScratchCase):
    def assertNothingStored(self, box):
        files = [path for path in box.home.parent.rglob("*") if path.is_file()]
        self.assertEqual([path for path in files if b"hunter" in path.read_bytes()], [])

    def test_none_is_on_disk_while_the_test_runs(self):
        self.machine_has(API_TOKEN=secret(11))
        words = [f"<'{secret(11)}>", "--password", secret(22), secret(33), f"x{secret(44)}"]
        box = self.sandbox(
            aliases={"tool": ["echo", *words]}, env={"DB_TOKEN": secret(33), "API": secret(44)}
        )
        for env in ({}, {"API_TOKEN": "another"}, {"*": None, "PATH": os.defpath}):
            box.assert_exit(sh(box, "tool", env=env), stdout=" ".join(words) + "\n")
            self.assertNothingStored(box)

    def test_an_alias_without_one_needs_no_variable(self):
        box = self.sandbox(aliases={"tool": ["echo", "plain words"]})
        box.assert_exit(sh(box, 'env -i PATH="$PATH" tool'), stdout="plain words\n")
