import pickle
import re
import subprocess

from skyreach_testkit import CommandFailed, CommandTimeout, OutputLimitExceeded
from tests.support import ScratchCase


class Results(ScratchCase):
    def setUp(self):
        super().setUp()
        self.box = self.sandbox()

    def echo(self, data):
        return self.box.run(["cat"], input=data)

    def test_it_is_a_completed_process_with_text_bytes_and_a_duration(self):
        result = self.box.run(["sh", "-c", "echo out; echo err >&2; sleep 0.02; exit 4"])
        self.assertIsInstance(result, subprocess.CompletedProcess)
        self.assertEqual((result.exit_code, result.returncode, result.args[1]), (4, 4, "-c"))
        self.assertEqual((result.stdout, result.stderr), ("out\n", "err\n"))
        self.assertEqual((result.stdout_bytes, result.stderr_bytes), (b"out\n", b"err\n"))
        self.assertTrue(0.02 <= result.duration < 60)

    def test_vars_has_its_fields(self):
        fields = vars(self.box.run(["echo", "a"]))
        self.assertEqual(
            [fields[name] for name in ("returncode", "stdout_bytes", "stderr_bytes")], [0, b"a\n", b""]
        )

    def test_bad_bytes_are_escaped_and_line_ends_untouched(self):
        data = "é\r\n\r".encode() + b"\xff\0\xc3"
        result = self.box.run(["sh", "-c", "tee /dev/stderr"], input=data)
        self.assertEqual([result.stdout, result.stderr], ["é\r\n\r\\xff\0\\xc3"] * 2)
        self.assertEqual([result.stdout_bytes, result.stderr_bytes], [data] * 2)

    def test_the_transcript_shows_the_command_its_streams_and_its_status(self):
        self.box.write("a b/", None)
        result = self.box.run(["sh", "-c", "echo no >&2"], cwd="a b")
        self.assertRegex(str(result), r"^\$ cd 'a b' && sh -c 'echo no >&2'\n\[stderr\]\nno\n\[exit 0 after")
        shown = re.sub(r"\d+\.\d\d s", "T", str(self.echo(b"\x1b[2J\xff\n")))
        self.assertEqual(shown, "$ cat\n[stdin]\n\\x1b[2J\\xff\n[stdout]\n\\x1b[2J\\xff\n[exit 0 after T]")

    def test_a_signal_is_named(self):
        result = self.box.run(["sh", "-c", "kill -TERM $$"])
        self.assertEqual(result.exit_code, -15)
        self.assertEqual(repr(result), "<CommandResult of sh -c 'kill -TERM $$': killed by SIGTERM>")

    def test_long_output_and_long_commands_are_cut_to_head_and_tail(self):
        result = self.box.run(["sh", "-c", "seq 100000", "x" * 50_000])
        self.assertRegex(str(result), r"(?s)x \[\.\.\.\] x.*\[stdout\]\n1\n2\n.*left out.*\n100000\n\[exit 0")
        self.assertLess(len(str(result)), 5000)
        self.assertEqual(len(result.stdout.split()), 100_000)

    def test_either_stream_parses_as_json_or_json_lines(self):
        self.assertEqual(self.echo('\ufeff{"a": ["é"]}\r\n').json(), {"a": ["é"]})
        self.assertEqual(self.echo('1\r\n\n"a\u2028b"\n').jsonl(), [1, "a\u2028b"])
        result = self.box.run(["sh", "-c", "echo 7 >&2"])
        self.assertEqual((result.json("stderr"), result.jsonl("stderr"), result.jsonl()), (7, [7], []))

    def test_bad_json_shows_where_and_the_transcript(self):
        self.assertRaisesRegex(ValueError, r"(?s)^stdout.{1,8}2\b.*\$ cat", self.echo("1\noops\n").jsonl)
        for data in (b"", b"\xff"):
            self.assertRaisesRegex(ValueError, r"(?s)stdout.*\$ cat", self.echo(data).json)
        self.assertRaisesRegex(ValueError, "'stdout' or 'stderr'", self.echo("1").json, "stdin")

    def test_each_error_carries_the_result_shows_the_transcript_and_can_be_pickled(self):
        for error, parent, then, options, headline in [
            (CommandFailed, subprocess.CalledProcessError, "exit 4", {"check": True}, "code 0, got 4"),
            (CommandTimeout, subprocess.TimeoutExpired, "sleep 100", {"timeout": 1}, "timed out after 1 s"),
            (
                OutputLimitExceeded,
                subprocess.SubprocessError,
                "yes",
                {"max_output": 99},
                "more than 99 bytes",
            ),
        ]:
            with self.subTest(error), self.assertRaises(error) as caught:
                self.box.run(["sh", "-c", f"echo why >&2; {then}"], **options)
            raised = caught.exception
            self.assertIsInstance(raised, parent)
            self.assertEqual(raised.result.stderr, "why\n")
            self.assertIn(headline, str(raised))
            self.assertIn(str(raised.result), str(raised))
            self.assertEqual(str(pickle.loads(pickle.dumps(raised))), str(raised))

    def test_check_returncode_raises_only_for_a_failure(self):
        self.box.run(["true"]).check_returncode()
        with self.assertRaises(CommandFailed) as caught:
            self.box.run(["sh", "-c", "echo out; exit 4"]).check_returncode()
        self.assertEqual((caught.exception.returncode, caught.exception.output), (4, "out\n"))
