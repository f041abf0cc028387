"""Output that comes just after a command's exit, from the processes that it left running."""

from unittest import mock

from skyreach_testkit.process import job
from tests.process.running import BARE_PYTHON, ProcessCase, needs_proc
from tests.support import is_running, needs_program, sh, sh_args


@needs_proc
@needs_program("bash", "setsid")
class ReadingOn(ProcessCase):
    def setUp(self):
        super().setUp()
        self.enter(mock.patch.object(job, "_LONGEST_READING_ON", 600))  # Only rest may end the reading.
        self.box = self.sandbox()

    def test_a_filter_gets_to_pass_on_the_last_words(self):
        args = ["bash", "-c", "exec > >(tee log); echo done"]
        for _ in range(15):
            self.assertEqual(self.box.run(args).stdout, "done\n")
            self.assertEqual(self.box.spawn(args).wait().stdout, "done\n")

    def test_a_filter_that_prints_only_at_the_end(self):
        result = self.box.run(["bash", "-c", "exec > >(sort -rn); seq 100000"])
        self.assertEqual(result.stdout.split(), [str(number) for number in range(100000, 0, -1)])

    def test_a_workers_crash_reaches_stderr(self):
        for start in ('"$@" &', 'setsid "$@" &', 'env -i "$@" &', '"$@" 2>&1 | cat >&2 &'):
            with self.subTest(start):
                result = sh(self.box, start, *BARE_PYTHON, "-c", "sum(range(2_000_000)); 1 / 0")
                self.assertIn("ZeroDivisionError", result.stderr)

    def test_a_daemon_at_rest_holds_up_nothing(self):
        for daemon in ("sleep 100", "setsid sleep 100", "while sleep 0.1; do echo .; done"):
            with self.subTest(daemon):
                self.assertTrue(is_running(int(sh(self.box, f"{daemon} & echo $! >&2").stderr)))

    def test_nor_does_one_that_never_stops_printing(self):
        self.assertEqual(sh(self.box, "yes &").exit_code, 0)

    def test_a_busy_daemon_is_waited_for_only_so_long_and_causes_no_timeout(self):
        args = sh_args("while :; do :; done & echo $!")
        with mock.patch.object(job, "_LONGEST_READING_ON", 0.3):
            process = self.box.spawn(args)
            self.wait_until(lambda: not is_running(process.pid))
            self.assertTrue(is_running(int(process.wait(0).stdout)))
