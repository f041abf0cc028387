"""``run`` and ``spawn`` on pipes: output, input, limits and line ends."""

import os
import signal
import subprocess
import threading
from unittest import mock

from skyreach_testkit import CommandTimeout, OutputLimitExceeded
from tests.portable.support import IS_WINDOWS, only_on_windows, python
from tests.support import UnmeasuredCase, needs_program, program, sandbox_warnings

COPY = "import shutil, sys; shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)"
REPL = program("portable/repl.py")


class Run(UnmeasuredCase):
    def test_both_streams_and_the_exit_code_come_back(self):
        result = self.sandbox().run(python("import sys; print('out'); sys.exit('err')"))
        self.assertEqual((result.stdout, result.stderr, result.exit_code), ("out\n", "err\n", 1))

    def test_the_program_is_started_by_subprocess_run(self):
        sandbox = self.sandbox()
        with mock.patch("subprocess.run", wraps=subprocess.run) as run:
            self.assertEqual(sandbox.run(python("print(1)")).stdout, "1\n")
        run.assert_called_once()

    def test_merged_streams_keep_their_order(self):
        code = "import os; os.write(1, b'a'); os.write(2, b'b'); os.write(1, b'c')"
        self.assertEqual(self.sandbox().run(python(code), merge_stderr=True).stdout, "abc")

    def test_without_input_stdin_is_empty_and_no_terminal(self):
        code = "import sys; print(repr(sys.stdin.read()), sys.stdin.isatty(), sys.stdout.isatty())"
        self.assertEqual(self.sandbox().run(python(code)).stdout, "'' False False\n")

    def test_large_input_of_every_byte_comes_back_exactly(self):
        data = (bytes(range(256)) + b"\r\n") * 12_000
        self.assertTrue(self.sandbox().run(python(COPY), input=data).stdout_bytes == data)

    def test_large_input_that_is_never_read_holds_nothing_up(self):
        self.assertEqual(self.sandbox().run(python("print(1)"), input=bytes(3_000_000)).stdout, "1\n")

    def test_a_flood_is_ended_at_the_limit(self):
        with self.assertRaises(OutputLimitExceeded) as caught:
            self.sandbox().run(python("while True: print('y' * 999)"), max_output=100_000)
        self.assertEqual(len(caught.exception.result.stdout_bytes), 100_000)

    def test_commands_at_once_each_get_their_own_output(self):
        sandbox = self.sandbox()
        processes = [sandbox.spawn(python(COPY)) for _ in range(4)]
        for number, process in enumerate(processes):
            process.send(str(number))
            process.close_stdin()
            self.assertEqual(process.wait().stdout, str(number))

    @needs_program("node")
    def test_node_reads_and_writes_the_pipes(self):
        text = "é\n" * 100_000
        result = self.sandbox().run(["node", "-e", "process.stdin.pipe(process.stdout)"], input=text)
        self.assertTrue(result.stdout == text, result)


class Spawn(UnmeasuredCase):
    def test_a_conversation(self):
        process = self.sandbox().spawn(python(REPL))
        process.expect("> ")
        process.send_line("look")
        process.expect("LOOK\n> ")
        self.assertEqual((process.stdout, process.stderr, process.poll()), ("> LOOK\n> ", "", None))
        process.close_stdin()
        result = process.wait()
        self.assertEqual((result.stderr, process.stderr, process.poll()), ("bye\n", "bye\n", 1))

    def test_wait_until_sees_what_the_program_does(self):
        sandbox = self.sandbox()
        process = sandbox.spawn(python("open('ready', 'w').close(); input()"))
        self.assertTrue(process.wait_until((sandbox.path / "ready").exists))

    def test_expect_times_out_and_then_notices_the_exit(self):
        process = self.sandbox().spawn(python("input()"))
        with self.assertRaises(CommandTimeout):
            process.expect("never", timeout=0.05)
        process.send_line("")
        with self.assertRaisesRegex(AssertionError, "the program exited"):
            process.expect("never")

    def test_what_a_thread_sent_arrives_after_that_thread_has_ended(self):
        process = self.sandbox().spawn(python("import sys; print(len(sys.stdin.read()))"))
        sender = threading.Thread(target=process.send, args=["x" * 1_000_000])
        sender.start()
        sender.join()
        process.close_stdin()
        self.assertEqual(process.wait().stdout, "1000000\n")

    def test_sigterm_ends_the_program(self):
        process = self.sandbox().spawn(python(REPL))
        process.expect("> ")
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait().exit_code, 1 if IS_WINDOWS else -signal.SIGTERM)
        process.send_signal(signal.SIGTERM)

    @only_on_windows
    def test_a_signal_that_windows_cannot_send_is_refused_and_excuses_nothing(self):
        with sandbox_warnings() as warnings, self.new_sandbox() as sandbox:
            process = sandbox.spawn(python("input(); raise SystemExit(3)"))
            for number in (signal.SIGINT, signal.CTRL_C_EVENT):
                with self.assertRaisesRegex(ValueError, "Windows can't send .* signal.CTRL_BREAK_EVENT"):
                    process.send_signal(number)
            process.send_line("")
            process._job.wait(60)
        self.assertIn("failed by itself", str(warnings[0].message))

    @only_on_windows
    def test_ctrl_break_is_refused_without_a_console(self):
        """It waits for the prompt, since Wine's server may crash if a program is ended while it starts."""
        script = program("portable/breaks_without_a_console.py")
        options = {
            "cwd": self.project,
            "env": self.environment(),
            "creationflags": subprocess.DETACHED_PROCESS,
        }
        done = subprocess.run(python(script), input="", capture_output=True, text=True, **options)
        self.assertIn("RuntimeError: Windows sends CTRL_BREAK_EVENT only through a console", done.stderr)


class LineEnds(UnmeasuredCase):
    def test_text_has_newlines_and_bytes_stay_exact(self):
        sandbox = self.sandbox()
        result = sandbox.run(python(r"import sys; print('a\nb'); print('c', file=sys.stderr)"))
        self.assertEqual((result.stdout, result.text, result.stderr), ("a\nb\n", "a\nb\n", "c\n"))
        self.assertEqual(result.stdout_bytes, f"a{os.linesep}b{os.linesep}".encode())
        self.assertIn("[stdout]\na\nb\n[stderr]\nc\n[exit 0", str(result))
        sandbox.assert_exit(result, 0, stdout=["a", "b"], stderr="c\n")

    def test_a_carriage_return_by_itself_stays(self):
        result = self.sandbox().run(python(COPY), input=b"1%\r2%\r\n3%\r")
        self.assertEqual(result.stdout, "1%\r2%\n3%\r" if IS_WINDOWS else "1%\r2%\r\n3%\r")

    @only_on_windows
    def test_a_line_end_that_comes_in_halves_is_one_newline(self):
        code = program("portable/split_line_end.py")
        process = self.sandbox().spawn(python(code))
        process.expect("a")
        self.assertEqual(process.stdout, "a")
        process.send("\n\n")
        self.assertEqual(process.expect("\nb\r").start(), 0)
        self.assertEqual(process.stdout, "a\nb\r")
