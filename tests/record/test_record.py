import contextlib
import io
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from skyreach_testkit import CommandTimeout
from tests.cli.harness import KeptCase, companion, record_of
from tests.support import program


def log_of(repo):
    return (companion(repo) / "commands.log").read_text(encoding="utf-8")


class Record(KeptCase):
    def test_it_has_the_format_the_test_the_outcome_the_failure_and_each_command(self):
        self.write(
            "test_notes.py",
            program("record/notes.py"),
        )
        self.python("-m", "unittest")
        [repo] = self.kept()
        record = record_of(repo)
        self.assertEqual(
            [record[key] for key in ("format", "test", "outcome")], [1, "test_notes.Notes.test_add", "failed"]
        )
        self.assertIn("AssertionError: wrong total", record["failure"])
        ran = [(command["args"][1], command["exit_code"]) for command in record["commands"]]
        self.assertEqual(ran, [("0.02", 0), ("-c", 4)])
        self.assertGreaterEqual(record["commands"][0]["duration"], 0.02)
        self.assertRegex(
            log_of(repo),
            r"^\$ sleep 0.02\n\[exit 0 after .* s\]\n\n\$ sh -c 'cat; echo err >&2; exit 4'\n"
            r"\[stdin\]\nin\n\[stdout\]\nin\n\[stderr\]\nerr\n\[exit 4 after .* s\]\n$",
        )
        self.assertEqual(os.listdir(repo), [])

    def test_every_kept_sandbox_has_both_files_and_its_outcome(self):
        os.environ["KEEP_TEST_REPOS"] = "1"
        for error, outcome in ((None, "passed"), (KeyError, "error"), (KeyboardInterrupt, "interrupted")):
            with (
                contextlib.redirect_stderr(io.StringIO()),
                contextlib.suppress(KeyError, KeyboardInterrupt),
                self.new_sandbox() as sandbox,
            ):
                if error:
                    raise error
            record = record_of(sandbox.path)
            self.assertEqual((record["outcome"], record["commands"], log_of(sandbox.path)), (outcome, [], ""))
            self.assertEqual(record["failure"] is None, error is None)

    def test_it_is_whole_and_current_while_commands_overlap(self):
        sandbox = self.sandbox()

        def exit_codes():
            return [command["exit_code"] for command in record_of(sandbox.path)["commands"]]

        with sandbox.spawn(["cat"]) as slow:
            self.assertEqual((exit_codes(), log_of(sandbox.path)), ([None], "$ cat\n"))
            self.assertEqual(sandbox.run(["false"]).exit_code, 1)
            self.assertEqual(exit_codes(), [None, 1])
            slow.send("é")
            slow.close_stdin()
            slow.wait()
        sandbox.run(["true"])
        self.assertEqual(exit_codes(), [0, 1, 0])
        self.assertEqual(record_of(sandbox.path)["commands"][0]["input"], "é")
        self.assertIn("$ cat  # continued\n[stdin]\né\n", log_of(sandbox.path))

    def test_threads_lose_no_command(self):
        sandbox = self.sandbox()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda number: sandbox.run(["sh", "-c", f"exit {number}"]).exit_code, range(24)))
        ran = [(command["args"][2], command["exit_code"]) for command in record_of(sandbox.path)["commands"]]
        self.assertCountEqual(ran, [(f"exit {number}", number) for number in range(24)])

    def test_a_timeout_and_a_flood_are_logged_in_short(self):
        with self.failing() as sandbox:
            sandbox.run(["seq", "200000"])
            with self.assertRaises(CommandTimeout):
                sandbox.run(["sleep", "100"], timeout=0.05)
        log = log_of(sandbox.path)
        self.assertRegex(log, r"(?s)\n1\n.*bytes left out.*\n200000\n.*\$ sleep 100\n.*timed out")
        self.assertLess(len(log), 20_000)

    def test_the_report_has_the_last_commands_and_the_log_has_all(self):
        report = io.StringIO()
        with contextlib.redirect_stderr(report), self.assertRaises(KeyError), self.new_sandbox() as sandbox:
            for number in range(23):
                sandbox.run(["true", str(number)])
            raise KeyError
        self.assertIn("[3 earlier commands in commands.log]\n\n$ true 3\n", report.getvalue())
        self.assertEqual(log_of(sandbox.path).count("$ true"), 23)

    def test_a_record_that_cannot_be_written_is_reported_and_changes_no_verdict(self):
        report = io.StringIO()
        with contextlib.redirect_stderr(report), self.assertRaises(KeyError), self.new_sandbox() as sandbox:
            sandbox.run(["true"])
            shutil.rmtree(companion(sandbox.path))
            raise KeyError
        self.assertIn("could not be written", report.getvalue())
        self.assertIn(f"Sandbox preserved at {sandbox.path}", report.getvalue())

    def test_a_link_in_place_of_either_file_is_not_written_through(self):
        precious = self.write("precious", "mine")
        for name in ("record.json", "record.json.new", "commands.log"):
            with self.failing() as sandbox:
                (companion(sandbox.path) / name).symlink_to(precious)
                self.assertEqual(sandbox.run(["echo", "ran"]).stdout, "ran\n")
        self.assertEqual(precious.read_text(), "mine")

    def test_a_full_disk_leaves_the_earlier_record_whole(self):
        write = os.write
        with mock.patch("os.write", wraps=write) as patched, self.failing() as sandbox:
            sandbox.run(["true"])
            patched.side_effect = lambda fd, data: write(fd, data[:10])
        self.assertEqual(record_of(sandbox.path)["commands"][0]["exit_code"], 0)
