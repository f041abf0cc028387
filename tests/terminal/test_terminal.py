import re
import signal
import sys
import unittest
from unittest import mock

from skyreach_testkit import CommandTimeout
from skyreach_testkit.terminal.plain_text import plain_so_far, plain_text
from tests.support import PYTHON, program
from tests.terminal.support import TerminalCase


class Terminal(TerminalCase):
    def test_it_is_a_controlling_80_by_24_xterm(self):
        script = "test -t 0 -a -t 1 -a -t 2 && echo $TERM $(stty size </dev/tty)"
        self.assertEqual(self.on_terminal("sh", "-c", script).wait().stdout, "xterm 24 80\r\n")

    def test_size_sets_the_terminal_and_no_variable_in_run_and_spawn(self):
        command = ["sh", "-c", "echo $COLUMNS $LINES $(stty size </dev/tty)"]
        self.assertEqual(self.box.run(command, tty=True, size=(1000, 1)).text, "1 1000\n")
        self.assertEqual(self.on_terminal(*command, size=(1, 1000)).wait().text, "1000 1\n")

    def test_a_bad_size_is_refused(self):
        for size in [(0, 24), (80, 1001), (80,), (80, 24, 1), 80, "80", (80.0, 24), (True, 24), None]:
            for start in (self.box.run, self.box.spawn):
                self.assertRaisesRegex(ValueError, "columns, rows.*1 to 1,000", start, ["true"], size=size)

    def test_a_program_that_cannot_start_raises_as_it_does_without(self):
        for text, reason in {"#!/missing\n": "#! line doesn't exist", "true\n": "has no #! line"}.items():
            self.box.write("program", text).chmod(0o755)
            for start in (self.box.run, self.box.spawn):
                self.assertRaisesRegex(OSError, reason, start, ["./program"], tty=True)

    def test_ignored_signals_are_reset(self):
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        self.test_ctrl_c_interrupts()

    def test_a_timeout_ends_a_program_that_has_only_just_been_forked(self):
        for _ in range(10):
            with self.assertRaises(CommandTimeout) as caught:
                self.box.run(["sleep", "100"], tty=True, timeout=0)
            self.assertIsNotNone(caught.exception.result.returncode)

    def test_endless_redrawing_times_out(self):
        code = "while True: print('\\r\\x1b[K' * 1000 + '\\x1b[999S\\x1b[2J', end='')"
        with self.assertRaises(CommandTimeout):
            self.box.run([PYTHON, "-c", code], tty=True, size=(1000, 1000), timeout=0.3)

    def test_a_million_redraws_of_one_line_are_read(self):
        # In quadratic time this would take many minutes. Most are only searched, since drawing is slower.
        self.assertEqual(plain_so_far("\r\x1b[K" * 1_000_000 + "done"), ("\r" * 1_000_000 + "done", ""))
        self.box.write("output", "\r\x1b[K" * 100_000 + "done")
        process = self.on_terminal("cat", "output", timeout=300)
        process.expect("done")
        self.assertIn("[terminal]\ndone\n", str(process.wait()))

    def test_a_command_without_a_terminal_loads_no_screen_and_has_no_controlling_terminal(self):
        code = program("terminal/no_terminal.py")
        self.assertEqual(
            self.python("-c", code).stdout.split(), ["True", "skyreach_testkit.terminal.plain_text"]
        )

    def test_variables_that_a_shell_cannot_name_reach_the_program(self):
        process = self.on_terminal(
            "printenv", "app.mode", "INPUT_A-B", env={"app.mode": "1", "INPUT_A-B": "2"}
        )
        self.assertEqual(process.wait().stdout.split(), ["1", "2"])

    def test_getpass_reads_a_password_that_is_not_shown(self):
        process = self.on_terminal(PYTHON, "-c", "import getpass; print(getpass.getpass()[::-1])")
        process.expect("Password: ")
        process.send_line("hunter2")
        result = process.wait()
        self.assertEqual(result.stdout, "Password: \r\n2retnuh\r\n")
        self.assertIn("[terminal]\nPassword: \n2retnuh\n[exit 0", str(result))

    def test_pythons_own_repl_works(self):
        repl = self.on_terminal(PYTHON, "-q")
        repl.expect(">>> ")
        repl.send_line("6 * 7")
        repl.expect("42\n")
        repl.expect(">>> ")
        repl.close_stdin()
        self.assertEqual(repl.wait().exit_code, 0)

    def test_ctrl_c_interrupts(self):
        process = self.on_terminal("sh", "-c", "echo ready; exec cat")
        process.expect("ready")
        process.send("\x03")
        self.assertEqual(process.wait().exit_code, -signal.SIGINT)

    def test_a_menu_gets_arrow_keys_and_enter_as_a_keyboard_sends_them(self):
        code = "import sys, tty; tty.setraw(0); print('menu'); print(sys.stdin.buffer.read(4).hex())"
        process = self.on_terminal(PYTHON, "-c", code)
        process.expect("menu")
        process.send_line("\x1b[B")
        self.assertEqual(process.expect(re.compile(r"\w{8}"))[0], "1b5b420d")

    def test_expect_sees_no_escape_codes_but_the_result_keeps_them(self):
        process = self.on_terminal("printf", r"\033[1;31mred\033[0m text\nnext\n")
        process.expect("red text\nnext\r\n")
        self.assertIn("\x1b[1;31m", process.wait().stdout)

    def test_close_stdin_ends_the_input_after_a_whole_or_half_line(self):
        for number, text in enumerate(["", "line\n", "half"]):
            process = self.on_terminal("sh", "-c", f"cat >out{number}")
            process.send(text)
            process.close_stdin()
            process.wait()
            self.assertEqual((self.box.path / f"out{number}").read_text(), text)

    def test_a_system_without_terminals_says_so(self):
        with mock.patch.dict(sys.modules, termios=None):
            self.assertRaisesRegex(RuntimeError, "tty=True is unavailable", self.on_terminal, "true")


class PlainText(unittest.TestCase):
    def test_it_is_the_same_wherever_the_chunks_are_cut(self):
        for raw, expected in {
            "\x1b[?25l\x1b[38;5;1ma\x1b[0m\r\nb": "a\nb",
            "\x1b]0;title\x07a\x1b]8;;link\x1b\\b": "ab",
            "\x1b(Ba\x1b=\x1b7b": "ab",
            "a\r\x1b[K\r\nb": "a\nb",
            "10%\r20%": "10%\r20%",
        }.items():
            self.assertEqual(plain_text(raw), expected)
            for size in range(1, len(raw) + 1):
                seen = held = ""
                for at in range(0, len(raw), size):
                    text, held = plain_so_far(held + raw[at : at + size])
                    seen += text
                self.assertEqual((seen, held), (expected, ""), (raw, size))
