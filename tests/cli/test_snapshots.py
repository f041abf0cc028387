import os
import shlex
from unittest import mock

from skyreach_testkit import Layout
from tests.cli.harness import kit_in_this_process
from tests.snapshots.cases import LiveCase, SnapshotCase, snap
from tests.support import CHECKOUT, PYTHON, program

INSTA = "---\nsource: src/lib.rs\n---\na\n"
TESTS = """
    from skyreach_testkit import SandboxTestCase

    class Notes(SandboxTestCase):
        def test_it(self):
            self.assertSnapshot(self.run_command(["printf", r"a \\r\\n\\033\\377%s", self.repo]))
"""


class Review(LiveCase):
    layout = Layout(
        {"pyproject.toml": ""}
        | {f"{name}.snap": snap("old") for name in "abc"}
        | {f"{name}.snap.new": snap(f"new {name}") for name in "abc"}
    )
    command_entry = (PYTHON, "-m", "skyreach_testkit", "snapshots", "review")
    command_env = {"PYTHONPATH": str(CHECKOUT)}

    def test_shows_each_diff_and_accepts_rejects_or_skips(self):
        changes = self.assertChanges(modified=["a.snap"], deleted=["a.snap.new", "b.snap.new"])
        with changes, self.spawn() as review:
            for name, answers in (("a", ["", "what", "a"]), ("b", [" Reject "]), ("c", ["s"])):
                review.expect(f"-old\n+new {name}\n")
                for answer in answers:
                    review.expect("[q]uit? ")
                    review.send_line(answer)
            result = review.wait()
        self.assertExit(result)
        self.assertNotIn("\x1b", result.stdout)
        self.assertEqual((self.repo / "a.snap").read_text(), snap("new a"))

    def test_is_coloured_on_a_terminal_unless_told_not_to_be(self):
        for no_color in (None, "1"):
            env = {"TERM": "xterm", "NO_COLOR": no_color}
            with self.assertChanges(), self.spawn(tty=True, env=env) as review:
                review.expect("[q]uit? ")
                review.send_line("q")
                review.expect("3 snapshots not reviewed")
                self.assertEqual(b"\x1b[32m+new a\x1b[0m" in review.wait().stdout_bytes, not no_color)

    def test_the_end_of_input_accepts_nothing(self):
        with self.assertChanges():
            self.assertIn("3 snapshots not reviewed", self.run_command().stdout)

    def test_goes_on_after_a_damaged_file(self):
        self.sandbox.write("a.snap.new", snap("<<<<<<< HEAD"))
        with self.assertChanges(modified=["b.snap"], deleted=["b.snap.new"]):
            result = self.run_command(["a.snap", "b.snap"], input="a\n")
        self.assertExit(result, 1)
        self.assertIn("merge conflict", result.stderr)


class CommandCase(SnapshotCase):
    def command(self, *args):
        return kit_in_this_process("snapshots", *map(str, args), cwd=self.project)

    def tree(self):
        return {
            str(path.relative_to(self.project)): path.read_text() for path in self.project.rglob("*.snap*")
        }


class AcceptAndReject(CommandCase):
    def test_the_printed_commands_lead_to_a_pass_in_another_checkout(self):
        def follow(done, **options):
            [line] = [line for line in done.stderr.splitlines() if " run: " in line]
            words = shlex.split(line.partition(" run: ")[2])
            at = words.index("python")
            env = {"CI": "true", **dict(word.split("=") for word in words[:at])}
            return self.python(*words[at + 1 :], env=env, **options)

        self.write("test_app.py", TESTS)
        on_ci = self.python("-m", "unittest", env={"CI": "true"})
        self.assertIn(
            "accepted snapshots/test_app/Notes.test_it.snap", follow(follow(on_ci), input="a\n").stdout
        )
        rerun = self.python("-m", "unittest", cwd=self.project.rename(self.scratch / "moved here"))
        self.assertEqual(rerun.returncode, 0, rerun.stderr)

    def test_they_take_the_paths_given_or_else_all(self):
        for name in ("a", "b", "c", "d/e", "f"):
            self.write(f"{name}.snap.new", snap(name))
        self.write("c.snap", snap("old"))
        self.assertEqual(
            self.command("accept", "a.snap.new", "a.snap", "d")[1], "accepted a.snap\naccepted d/e.snap\n"
        )
        self.assertEqual(self.command("reject", "b.snap"), (0, "rejected b.snap\n", ""))
        self.assertEqual(self.command("reject")[1], "rejected c.snap\nrejected f.snap\n")
        self.assertEqual(self.command("accept"), (0, "No pending snapshots.\n", ""))
        self.write("g.snap.new", snap("g"))
        self.command("accept")
        self.assertEqual(
            self.tree(),
            {"a.snap": snap("a"), "c.snap": snap("old"), "d/e.snap": snap("d/e"), "g.snap": snap("g")},
        )

    def test_a_wrong_path_stops_everything(self):
        self.write("a.snap.new", snap("a"))
        for path in ("typo.snap", "pyproject.toml"):
            status, _, err = self.command("reject", "a.snap.new", path)
            self.assertEqual((status, list(self.tree())), (1, ["a.snap.new"]))
            self.assertIn(f"no pending snapshot at {path}", err)

    def test_foreign_newer_and_linked_files_are_never_touched(self):
        self.write("insta.snap.new", INSTA)
        self.write("newer.snap.new", snap("a").replace("format 1", "format 2"))
        (self.project / "link.snap.new").symlink_to(self.write(self.scratch / "out/a.snap.new", snap("a")))
        (self.project / "folder").symlink_to(self.scratch / "out")
        before = self.tree()
        for action in ("accept", "reject"):
            for paths in ([], ["insta.snap.new"], ["newer.snap.new"], ["link.snap.new"]):
                with self.subTest(action=action, paths=paths):
                    self.assertEqual(self.command(action, *paths)[:2], (1, ""))
                    self.assertEqual(self.tree(), before)

    def test_accept_does_not_overwrite_another_tools_snapshot(self):
        self.write("a.snap", INSTA)
        self.write("a.snap.new", snap("a"))
        self.assertEqual((self.command("accept")[0], self.tree()["a.snap"]), (1, INSTA))

    def test_no_command_enters_a_base(self):
        in_sandbox = self.sandbox().path
        os.environ["TEST_REPO_BASE"] = "chosen"
        for folder in (in_sandbox, self.project / "chosen"):
            pending = self.write(folder / "a.snap.new", snap("a"))
            self.write(folder / "snapshots/test_gone/A.test_b.snap", snap("a"))
            for action in ("accept", "reject", "review"):
                self.assertEqual(self.command(action), (0, "No pending snapshots.\n", ""))
                self.assertIn("never enter", self.command(action, pending)[2])
            self.assertEqual(self.command("unused")[:2], (0, ""))
            self.assertTrue(pending.exists())


class Unused(CommandCase):
    def store(self, module, *tests):
        for test in tests:
            self.write(f"tests/snapshots/{module}/{test}.snap", snap("a", ".".join(test.split(".")[:2])))

    def test_lists_snapshots_whose_test_is_gone_and_deletes_nothing(self):
        self.write("tests/common.py", TESTS)
        self.write(
            "tests/test_app.py",
            program("cli/inherited_tests.py"),
        )
        self.store("test_app", "Child.test_it", "Child.test_it.named", "Child.test_gone", "Gone.test_it")
        self.write(
            "tests/snapshots/test_app/Child.test_made-1-5-0a1b2c3d.snap", snap("a", "Child.test_made 1.5")
        )
        self.store("test_gone", "Notes.test_it")
        self.write("tests/snapshots/test_gone/insta.snap", INSTA)
        before = self.tree()
        status, out, err = self.command("unused")
        gone = ("test_app/Child.test_gone", "test_app/Gone.test_it", "test_gone/Notes.test_it")
        self.assertEqual(out.split(), [f"tests/snapshots/{name}.snap" for name in gone])
        self.assertEqual(
            (status, err, self.tree()), (0, "3 unused snapshots. Nothing was deleted.\n", before)
        )

    def test_knows_functions_and_plain_classes_without_running_their_attributes(self):
        self.write(
            "tests/test_app.py",
            program("cli/odd_members.py"),
        )
        self.store("test_app", "test_function", "TestPlain.test_it.rope", "TestPlain.test_off", "test_gone")
        gone = [f"tests/snapshots/test_app/{name}.snap" for name in ("TestPlain.test_off", "test_gone")]
        self.assertEqual(self.command("unused")[1].split(), gone)

    def test_check_exits_1_only_if_it_lists_something(self):
        self.write("test_app.py", TESTS)
        self.write(self.file, snap("a"))
        self.assertEqual(self.command("unused", "--check")[:2], (0, ""))
        self.store("test_gone", "Notes.test_it")
        listed = "tests/snapshots/test_gone/Notes.test_it.snap\n"
        self.assertEqual(self.command("unused", "--check")[:2], (1, listed))

    def test_a_file_renamed_along_with_its_test_is_in_use(self):
        self.write("test_app.py", TESTS)
        self.write(self.file, snap("a", "Notes.test_old_name"))
        self.assertEqual(self.command("unused"), (0, "", "0 unused snapshots.\n"))

    def test_a_module_that_fails_to_import_is_reported_as_that(self):
        self.store("test_app", "Notes.test_it")
        self.write("tests/__init__.py", "")
        for source, reason in (("import not_installed", "not_installed"), ("raise SystemExit", "status 0")):
            self.write("tests/test_app.py", source)
            status, out, err = self.command("unused")
            self.assertEqual((status, out), (1, ""))
            self.assertRegex(err, f"(?s)tests/test_app.py failed to import.*{reason}")

    def test_a_module_that_hangs_is_given_up(self):
        self.write("test_app.py", "import time; time.sleep(60)")
        self.write(self.file, snap("a"))
        with mock.patch("skyreach_testkit.cli.snapshots._IMPORT_TIMEOUT", 0.1):
            self.assertIn("it took more than 0.1 s", self.command("unused")[2])

    def test_an_unreadable_snapshot_is_reported_and_not_listed(self):
        self.write(self.file, snap("<<<<<<< HEAD"))
        status, out, err = self.command("unused")
        self.assertEqual((status, out), (1, ""))
        self.assertIn("merge conflict", err)
