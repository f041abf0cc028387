"""Which ends of a program are warned of as crashes, and which stay quiet."""

import os
import signal

from tests.portable.support import only_on_windows, python
from tests.support import UnmeasuredCase

WAITS = python("import time; print('ready', flush=True); time.sleep(120)")


def exits_with(code):
    return python(f"import os; os._exit({code - (code >> 31 << 32)})")  # It takes a signed number.


class Crashes(UnmeasuredCase):
    def test_a_traceback_is_a_crash_and_is_shown_with_plain_line_ends(self):
        said = "\n".join(self.warnings_from(lambda sandbox: sandbox.run(python("1 / 0"))))
        self.assertIn("[end of stderr]\nTraceback (most recent call last):\n  File", said)

    def test_an_end_that_the_test_or_the_kit_caused_is_quiet(self):
        def left_running(sandbox):
            sandbox.spawn(WAITS).expect("ready")

        def block_ended(sandbox):
            with sandbox.spawn(WAITS) as process:
                process.expect("ready")

        def terminated(sandbox):
            process = sandbox.spawn(WAITS)
            process.send_signal(signal.SIGTERM)
            process._job.wait(60)

        def killed_by_id(sandbox):
            process = sandbox.spawn(WAITS)
            os.kill(process.pid, signal.SIGTERM)
            process._job.wait(60)

        for test in (left_running, block_ended, terminated, killed_by_id):
            with self.subTest(test.__name__):
                self.assertEqual(self.warnings_from(test), [])

    @only_on_windows
    def test_the_codes_of_windows_are_crashes(self):
        for code, words in {0xC0000005: "0xC0000005 (access violation)", 0xC0000006: "0xC0000006"}.items():
            said = "\n".join(self.warnings_from(lambda sandbox, code=code: sandbox.run(exits_with(code))))
            self.assertIn("failed with a crash", said)
            self.assertIn(f"[killed by {words}]", said)

    @only_on_windows
    def test_a_real_fault_ends_the_program_at_once(self):
        result = self.sandbox().run(python("import faulthandler; faulthandler._read_null()"))
        self.assertEqual(result.exit_code, 0xC0000005)

    @only_on_windows
    def test_minus_one_is_no_crash(self):
        self.assertEqual(self.warnings_from(lambda sandbox: sandbox.run(exits_with(0xFFFFFFFF))), [])

    @only_on_windows
    def test_a_predicate_that_takes_a_crash_for_a_refusal_is_warned_of(self):
        def test(sandbox):
            sandbox.assert_exit(sandbox.run(exits_with(0xC0000409)), lambda code: code != 0)

        self.assertIn("takes that crash for an ordinary failure", "\n".join(self.warnings_from(test)))
