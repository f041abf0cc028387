import contextlib
import pickle
import subprocess
import time
from unittest import mock

from skyreach_testkit import CommandTimeout
from tests.process.running import BACKGROUND, ProcessCase, in_background, needs_proc
from tests.support import needs_program, sh


def time_out(sandbox, script):
    """Time out a script that is known to have got to its end, however slow the machine is."""
    for timeout in (0.3, 3, 20):
        for stale in sandbox.path.glob("*.pid"):
            stale.unlink()
        try:
            sh(sandbox, f"{script}\necho ready; sleep 100 & wait", timeout=timeout)
        except CommandTimeout as error:
            if "ready\n" in error.stdout:
                return error
    raise AssertionError("it never timed out")


@needs_proc
@needs_program("setsid")
class Timeouts(ProcessCase):
    def test_every_kind_of_descendant_is_ended_soon_after_the_deadline_and_named(self):
        sandbox = self.sandbox()
        error = time_out(sandbox, in_background(*BACKGROUND) + "trap '' TERM")
        pids = self.pids(sandbox.path)
        self.assertEqual(set(pids), set(BACKGROUND))
        self.assertEnded(pids)
        self.assertGreaterEqual(error.result.duration, error.timeout)
        self.assertLess(error.result.duration, error.timeout + 4)
        for pid in pids.values():
            self.assertRegex(str(error), rf"\[ended process {pid}: .*sleep")

    def test_the_error_shows_the_output_so_far(self):
        error = time_out(self.sandbox(), "echo out; printf 'half a line' >&2")
        self.assertIsInstance(error, subprocess.TimeoutExpired)
        self.assertEqual((error.result.stdout, error.stderr), ("out\nready\n", "half a line"))
        self.assertIn("[stdout]\nout\nready\n[stderr]\nhalf a line\n", str(error))
        self.assertRegex(str(error), r"\[timed out after [\d.]+ s\]\Z")

    def test_a_program_may_tidy_up_but_exiting_with_0_does_not_hide_the_timeout(self):
        error = time_out(self.sandbox(), "trap 'echo tidied; exit 0' TERM")
        self.assertEqual(error.stdout, "ready\ntidied\n")

    def test_no_way_of_hanging_holds_up_the_timeout(self):
        sandbox = self.sandbox(timeout=0.1)
        for name, script, options in [
            ("closed streams", "exec sleep 100 <&- >&- 2>&-", {}),
            ("stopped", "kill -STOP $$", {}),
            ("no environment", "exec env -i sleep 100", {}),
            ("steady output", "while :; do echo .; done", {}),
            ("unread input", "sleep 100", {"input": b"x" * 1_000_000}),
            ("no time at all", "sleep 100", {"timeout": 0}),
        ]:
            with self.subTest(name):
                began = time.monotonic()
                with self.assertRaises(CommandTimeout) as caught:
                    sh(sandbox, script, **options)
                self.assertLess(caught.exception.result.returncode, 0)
                self.assertLess(time.monotonic() - began, 10)
        self.assertEqual(sh(sandbox, "echo next", timeout=60).stdout, "next\n")

    def test_processes_that_start_during_the_ending_are_ended_too(self):
        sandbox = self.sandbox()
        parent = """trap '' TERM; for n in $(seq 500); do sh -c "$0" & sleep 0.02; done"""
        child = "echo $$ > $$.new; mv $$.new $$.pid; exec setsid sleep 100"
        with sandbox.spawn(["sh", "-c", parent, child]) as process:
            self.wait_until(lambda: any(sandbox.path.glob("*.pid")))
            with self.assertRaises(CommandTimeout):
                process.wait(0)
            self.assertEnded(self.pids(sandbox.path))

    def test_a_timeout_spares_what_other_commands_started(self):
        sandbox = self.sandbox()
        sh(sandbox, in_background("plain", "own_session"))
        spawned = sandbox.spawn(["sleep", "100"])
        with contextlib.suppress(CommandTimeout):
            sandbox.run(["sleep", "100"], timeout=0.05)
        self.assertRunning({**self.pids(sandbox.path), "spawned": spawned.pid})

    def test_ending_the_first_command_spares_the_tenth(self):
        """Markers are numbered, and 1 must not be taken for the start of 10."""
        sandbox = self.sandbox()
        with sandbox.spawn(["sleep", "100"]):
            for _ in range(8):
                sandbox.run(["true"])
            tenth = sandbox.spawn(["sleep", "100"])
        self.assertRunning({"tenth": tenth.pid})


class Limits(ProcessCase):
    def test_a_command_can_lift_the_limit_of_its_sandbox(self):
        sandbox = self.sandbox(timeout=0)
        for timeout in (None, float("inf"), 1e9):
            with self.subTest(timeout):
                self.assertEqual(sandbox.run(["sleep", "0.02"], timeout=timeout).exit_code, 0)

    def test_a_timeout_that_is_no_number_of_seconds_is_refused(self):
        sandbox = self.sandbox()
        for timeout in (-1, float("nan"), "5"):
            with self.subTest(timeout), self.assertRaisesRegex(ValueError, "number of seconds"):
                sandbox.run(["true"], timeout=timeout)

    def test_a_longer_timeout_is_suggested_only_if_the_program_was_still_printing(self):
        sandbox = self.sandbox()
        chatty = sandbox.spawn(["sh", "-c", "while :; do echo .; sleep 0.01; done"])
        stuck = sandbox.spawn(["sh", "-c", "trap 'echo tidied; exit' TERM; echo .; read line"])
        chatty.expect(".")
        stuck.expect(".")
        for fail, advice in [
            (lambda: chatty.expect("never", 1), "It was still printing. If it is only slow, raise timeout="),
            (lambda: stuck.expect("never", 0.01), r"It had printed nothing for the last \d"),
            (lambda: stuck.wait(0.5), r"(?s)It had printed nothing for the last \d.*\ntidied"),
            (lambda: sandbox.run(["sleep", "100"], timeout=0.01), r"It had printed nothing\.\n"),
        ]:
            with self.subTest(advice):
                with self.assertRaisesRegex(CommandTimeout, advice) as caught:
                    fail()
                message = str(caught.exception)
                self.assertEqual("raise timeout=" in message, "raise timeout=" in advice)
                self.assertEqual(str(pickle.loads(pickle.dumps(caught.exception))), message)

    def test_subprocess_run_is_what_starts_a_command(self):
        sandbox = self.sandbox()
        with mock.patch("subprocess.run", wraps=subprocess.run) as run:
            result = sandbox.run(["echo", "hello"])
        self.assertEqual([call.args for call in run.call_args_list], [(result.args,)])
        self.assertEqual(result.stdout, "hello\n")
