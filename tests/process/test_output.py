import time
from unittest import mock

from skyreach_testkit import OutputLimitExceeded
from skyreach_testkit.process.streams import Streams
from tests.process.running import ProcessCase, in_background, needs_proc
from tests.support import sh


class OutputLimit(ProcessCase):
    def test_yes_is_refused_at_the_default_limit(self):
        began = time.monotonic()
        with self.assertRaises(OutputLimitExceeded) as caught:
            self.sandbox().run(["yes"])
        self.assertLess(time.monotonic() - began, 30)
        self.assertEqual(len(caught.exception.result.stdout_bytes), 64 * 1024 * 1024)
        self.assertRegex(str(caught.exception), r"(?s)67,108,864 bytes.*raise max_output.*too much output")
        self.assertLess(len(str(caught.exception)), 2000)

    def test_the_limit_is_exact_and_counts_both_streams(self):
        sandbox, script = self.sandbox(), "printf 12345; printf 67890 >&2"
        self.assertEqual(sh(sandbox, script, max_output=10).stderr, "67890")
        with self.assertRaises(OutputLimitExceeded):
            sh(sandbox, script, max_output=9)

    def test_output_that_is_read_only_after_the_exit_counts_too(self):
        sandbox = self.sandbox()
        with (
            mock.patch.object(Streams, "transfer", lambda *_: time.sleep(0.001)),
            self.assertRaises(OutputLimitExceeded) as caught,
        ):
            sandbox.run(["printf", "12345"], max_output=4)
        self.assertEqual((caught.exception.result.exit_code, caught.exception.result.stdout), (0, "1234"))

    def test_a_flood_on_one_stream_does_not_push_out_the_other(self):
        sandbox = self.sandbox()
        for script, stream in [("echo why >&2; yes", "stderr"), ("echo why; yes >&2", "stdout")]:
            with self.subTest(script):
                with self.assertRaises(OutputLimitExceeded) as caught:
                    sh(sandbox, script, max_output=1_000_000)
                self.assertEqual(getattr(caught.exception.result, stream), "why\n")

    @needs_proc
    def test_a_flood_ends_the_descendants_too(self):
        sandbox = self.sandbox()
        with self.assertRaises(OutputLimitExceeded):
            sh(sandbox, in_background("deaf") + "yes", max_output=1000)
        self.assertEnded(self.pids(sandbox.path))

    def test_a_spawned_program_has_the_limit_too(self):
        with self.assertRaises(OutputLimitExceeded):
            self.sandbox().spawn(["yes"], max_output=1000).wait()

    def test_a_limit_that_is_no_number_of_bytes_is_refused(self):
        sandbox = self.sandbox()
        for limit in (-1, None, "1M"):
            with self.subTest(limit), self.assertRaisesRegex(ValueError, "max_output"):
                sandbox.run(["true"], max_output=limit)


class Pipes(ProcessCase):
    def test_50_mb_in_and_out_at_once(self):
        data = bytes(range(250)) * 200_000
        self.assertTrue(self.sandbox().run(["cat"], input=data).stdout_bytes == data)

    def test_both_streams_at_once(self):
        data = "0123456789\n" * 100_000
        result = self.sandbox().run(["tee", "/dev/stderr"], input=data)
        self.assertTrue(result.stdout == result.stderr == data)

    def test_a_program_need_not_read_its_input(self):
        sandbox = self.sandbox()
        for script in ("echo done", "exec <&-; sleep 0.02; echo done", "read line; echo done"):
            with self.subTest(script):
                result = sh(sandbox, script, input="line\n" * 200_000)
                self.assertEqual((result.exit_code, result.stdout), (0, "done\n"))

    def test_a_program_that_is_given_no_input_does_not_wait_for_any(self):
        sandbox = self.sandbox()
        for given in (None, ""):
            with self.subTest(given):
                self.assertEqual(sh(sandbox, "cat; echo end", input=given).stdout, "end\n")

    def test_reopening_a_stream_loses_nothing(self):
        script = "echo 1; echo 2 > /dev/stdout; echo 3 >&2; echo 4 > /dev/stderr"
        result = sh(self.sandbox(), script)
        self.assertEqual((result.stdout, result.stderr), ("1\n2\n", "3\n4\n"))
