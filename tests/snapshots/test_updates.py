"""What ``SKYREACH_SNAPSHOTS=always`` must not write, and what it says, for snapshots and transcripts."""

import contextlib
import io
import os
import signal
import unittest
from unittest import mock

from skyreach_testkit.snapshots import updates
from skyreach_testkit.snapshots.updates import DRAFT, update_file
from tests.snapshots.cases import COMMIT, SnapshotCase, snap
from tests.support import NOBODY, needs_module, program

TOKEN = 'hunter2"hunter2'
OLD_TRANSCRIPT = '  $ echo "${X:-new}"\n  old\n'
needs_root = unittest.skipIf(os.geteuid(), "only root can give a file away")


class Updates(SnapshotCase):
    def setUp(self):
        super().setUp()
        self.transcript = self.write("a.t", "")
        self.transcript.write_text(OLD_TRANSCRIPT)
        self.write(self.file, snap("old"))
        self.checks = {
            self.transcript: lambda test: test.assertTranscript("a.t"),
            self.file: lambda test: test.assertSnapshot(
                test.run_command(["sh", "-c", 'echo "${X:-new}"']).stdout
            ),
        }

    def assert_nothing_written(self):
        self.assertEqual((self.transcript.read_text(), self.file.read_text()), (OLD_TRANSCRIPT, snap("old")))
        self.assertEqual(self.files(), [self.file.name])

    def unmatched_call(self, test):
        test.stub("gh")
        test.assertExit(test.run_command(["gh", "list"]), 127)

    def test_nothing_is_written_after_an_unmatched_call(self):
        for check in self.checks.values():
            failure = self.attempt(
                lambda test, check=check: (self.unmatched_call(test), check(test)), "always"
            )
            self.assertRegex(failure, "(?s)Nothing was written, because .* stub.*gh list")
        self.assert_nothing_written()

    def test_a_stubs_error_is_not_written_into_a_transcript(self):
        readme = self.write("README.md", "```console\n$ gh list\nv1\n```\n")
        failure = self.attempt(lambda test: (test.stub("gh"), test.assertTranscript(readme)), "always")
        self.assertIn("Nothing was written", failure)
        self.assertEqual(readme.read_text(), "```console\n$ gh list\nv1\n```\n")

    def test_a_later_unmatched_call_takes_the_updates_back(self):
        def body(test):
            for check in self.checks.values():
                check(test)
            test.assertSnapshot("a new file")
            test.sandbox.env["X"] = "again"
            test.assertTranscript("a.t")
            self.unmatched_call(test)

        self.assertEqual(self.attempt(body, "always").count("was taken back"), 3)
        self.assert_nothing_written()

    def test_so_it_does_for_an_earlier_stub_and_in_a_with_block(self):
        def body(test):
            with test.assertRaisesRegex(AssertionError, "was taken back"), self.new_sandbox() as sandbox:
                sandbox.stub("gh")
                sandbox.assert_transcript(self.transcript)
                sandbox.run(["gh", "list"])

        self.assertEqual(self.attempt(body, "always"), "")
        self.assert_nothing_written()

    def test_an_edit_since_the_update_is_not_taken_back(self):
        def body(test):
            test.assertTranscript("a.t")
            self.transcript.write_text("Edited")
            self.unmatched_call(test)

        self.assertIn("is left as it is", self.attempt(body, "always"))
        self.assertEqual(self.transcript.read_text(), "Edited")

    def rival(self, path):
        """Patch in another writer, who changes the file just before the kit gets the lock."""
        take_lock = updates._locked_empty_file

        def late(draft):
            if os.path.dirname(draft) == str(path.parent):
                path.write_text("The rival's")
            return take_lock(draft)

        return mock.patch.object(updates, "_locked_empty_file", late)

    def test_an_update_that_came_first_to_the_lock_is_not_lost(self):
        with self.rival(self.transcript):
            self.assertIn("changed while it ran", self.attempt(self.checks[self.transcript], "always"))
        self.assertEqual(self.transcript.read_text(), "The rival's")
        self.assertFalse(self.transcript.with_name(DRAFT).exists())

    def test_nor_is_it_lost_to_a_take_back(self):
        self.file.unlink()
        for path, check in self.checks.items():
            with contextlib.ExitStack() as stack:

                def body(test, path=path, check=check, stack=stack):
                    check(test)
                    stack.enter_context(self.rival(path))
                    self.unmatched_call(test)

                self.assertIn("is left as it is", self.attempt(body, "always"))
            self.assertEqual(path.read_text(), "The rival's")

    def test_a_take_back_keeps_what_another_wrote_between_two_updates(self):
        def body(test):
            test.assertTranscript("a.t")
            self.transcript.write_text(OLD_TRANSCRIPT + "The rival's")
            test.assertTranscript("a.t")
            self.unmatched_call(test)

        self.assertIn("was taken back", self.attempt(body, "always"))
        self.assertEqual(self.transcript.read_text(), OLD_TRANSCRIPT + "The rival's")

    def test_an_expected_failure_writes_nothing_and_fails_as_expected(self):
        for mode in ("always", "new", "all"):
            os.environ["SKYREACH_SNAPSHOTS"] = mode
            for check in [*self.checks.values(), lambda test: test.assertSnapshot("a", "new")]:
                marked = unittest.expectedFailure(lambda test, check=check: check(test))
                result = self.define(test_it=marked)("test_it").run(unittest.TestResult())
                [(_, failure)] = result.expectedFailures
                self.assertIn("marked as an expected failure", failure)
                self.assertNotIn("SKYREACH_SNAPSHOTS=", failure)
        self.assert_nothing_written()

    @needs_module("pytest")
    def test_so_does_a_test_that_pytest_expects_to_fail(self):
        self.write(
            "test_app.py",
            program("snapshots/under_xfail.py"),
        )
        result = self.python("-m", "pytest", "test_app.py", env={"SKYREACH_SNAPSHOTS": "always"})
        self.assertIn("2 xfailed", result.stdout)
        self.assert_nothing_written()

    def test_an_inherited_secret_is_neither_written_nor_shown(self):
        os.environ.update(DEPLOY_TOKEN=TOKEN, X=f"got {TOKEN}")
        others = [lambda test: test.assertSnapshot({"key": TOKEN})]
        for mode in ("always", "new", "all"):
            for check in [*self.checks.values(), *others]:
                failure = self.attempt(check, mode)
                self.assertIn("the inherited value of DEPLOY_TOKEN", failure)
                self.assertIn("[$DEPLOY_TOKEN]", failure)
                self.assertNotIn("hunter2", failure)
        os.environ["OTHER_TOKEN"] = "in-the-name"
        self.assertIn("OTHER_TOKEN", self.compare("a", "always", name="in-the-name"))
        self.assert_nothing_written()

    def test_a_made_up_or_redacted_secret_is_written(self):
        os.environ.update(DEPLOY_TOKEN=TOKEN, X=TOKEN)
        for path, check in self.checks.items():
            self.assertEqual(
                self.attempt(check, "always", command_env={"X": "made-up", "A_TOKEN": "made-up"}), ""
            )
            self.assertIn("made-up\n", path.read_text())
            self.attempt(lambda test, check=check: (test.redact(TOKEN, "<key>"), check(test)), "always")
            self.assertIn("<key>\n", path.read_text())

    def test_each_update_names_its_file_and_placeholders(self):
        os.environ["SKYREACH_SNAPSHOTS"] = "always"
        for path, placeholders in ((self.transcript, "[HOME]"), (self.file, "[COMMIT], [HOME]")):
            kind = self.define(test_it=self.checks[path], command_env={"X": f"{{home}} {COMMIT}"})
            with contextlib.redirect_stderr(io.StringIO()) as said:
                for _ in range(2):
                    kind("test_it").run()
            self.assertEqual(said.getvalue(), f"Updated {path}. Placeholders written: {placeholders}\n")

    def test_a_read_only_file_is_refused(self):
        for path, check in self.checks.items():
            path.chmod(0o444)
            self.assertIn(f"{path} is read-only", self.attempt(check, "always"))
        self.assert_nothing_written()

    @needs_root
    def test_a_file_keeps_its_owner_and_mode(self):
        for path, check in self.checks.items():
            os.chown(path, NOBODY, NOBODY - 1)
            path.chmod(0o640)
            self.assertEqual(self.attempt(check, "always"), "")
            status = path.stat()
            self.assertEqual(
                (status.st_uid, status.st_gid, status.st_mode & 0o777), (NOBODY, NOBODY - 1, 0o640)
            )

    @needs_root
    def test_a_file_is_not_taken_from_another_user(self):
        self.compare("old\n")  # What the block needs has been imported then.
        with self.as_ordinary_user():
            os.seteuid(0)
            os.chown(self.file, NOBODY - 1, -1)
            self.file.chmod(0o666)
            os.seteuid(NOBODY)
            self.assertIn("belongs to another user", self.compare("new\n", "always"))
        self.assert_nothing_written()

    def test_the_next_update_removes_what_a_killed_one_left(self):
        code = (
            "import os, sys; from skyreach_testkit.snapshots.updates import update_file\n"
            "os.replace = lambda *paths: os.kill(os.getpid(), 9); update_file(sys.argv[1], b'long' * 999)"
        )
        for path, check in self.checks.items():
            stranger = self.write(path.with_name(".0123456789ab.tmp"), "")
            before = path.read_text()
            self.assertEqual(self.python("-c", code, path).returncode, -signal.SIGKILL)
            self.assertEqual((path.read_text(), path.with_name(DRAFT).exists()), (before, True))
            self.assertEqual(self.attempt(check, "always"), "")
            self.assertEqual(list(path.parent.glob(".*.tmp*")), [stranger])
            self.assertNotIn("long", path.read_text())

    def test_without_locks_a_file_is_still_written(self):
        with mock.patch("skyreach_testkit.system.posix.files.take_lock", return_value=None):
            update_file(str(self.file), b"new")
        self.assertEqual((self.file.read_text(), self.files()), ("new", [self.file.name]))


class Paths(SnapshotCase):
    def test_the_first_digits_of_the_time_are_no_piece_of_the_path(self):
        def test_port(test):
            start = test.repo.name[:-9]
            test.assertSnapshot(f"port: {start[-4:]}\nport:\n- {start[-4:]}\n")
            for cut in (f"{start}...", f"| {start[:-6]} |\n| {start[-6:]}... |"):
                self.assertRaisesRegex(
                    AssertionError, "piece of the sandbox's path", test.assertSnapshot, cut
                )

        self.assertEqual(self.outcome(self.define(test_port=test_port)("test_port"), "always"), "")

    def test_a_path_that_was_folded_at_a_space_is_refused(self):
        project = self.project / "my own app"
        project.mkdir()

        def body(test):
            for fold in ("\n  ", "\\\n  \\ "):
                for path in (str(test.repo), f"{project}/notes"):
                    text = "path: " + path.replace("own app", f"own{fold}app")
                    for value in (text, [text]):
                        self.assertRaisesRegex(AssertionError, "wrapped", test.assertSnapshot, value)
            test.assertSnapshot(f"{test.repo}\nmy own\n  app")

        self.assertEqual(self.attempt(body, "always", project_root=project), "")


class CheckingNothing(SnapshotCase):
    def test_keep_may_be_a_generator_although_a_folder_is_rendered_twice(self):
        def body(content):
            def test_it(test):
                test.sandbox.write("id", content)
                test.assertSnapshot(test.repo, keep=(value for value in [content]))

            return test_it

        self.attempt(
            lambda test: (test.sandbox.write("id", COMMIT), test.assertSnapshot(test.repo)), "always"
        )
        self.assertIn(f"+  {'a' * 40}", self.attempt(body("a" * 40), "no"))

    def test_redactions_may_be_an_iterator(self):
        def body(test):
            test.assertSnapshot("first", "other")
            test.assertSnapshot("took 5")

        self.assertEqual(self.recorded(body, redactions=zip([r"\d"], ["<n>"], strict=True)), "took <n>")

    def test_a_selector_for_the_whole_value_is_warned_of(self):
        def body(test):
            test.assertSnapshot({"a": 1}, fields={"": "[ALL]"})

        self.assertIn("checks nothing", self.attempt(body, "always", strict_sandbox=True))
