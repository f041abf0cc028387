"""Keys, long lines, piped input and the answers to queries."""

import ast
import errno
import json
import os
import signal
import sys
from unittest import mock

from skyreach_testkit import run_scribe
from skyreach_testkit.process import settling
from skyreach_testkit.terminal import keyboard
from tests.process.running import needs_proc
from tests.support import PYTHON, program
from tests.terminal.support import TerminalCase

LONGEST = 4095 if sys.platform == "linux" else 1023
ASK = program("terminal/asks_the_terminal.py")
READER = program("terminal/reader.py")
WORKER = program("terminal/worker.py")


class Keys(TerminalCase):
    def received(self, *keys, mode=""):
        code = f"import sys, tty; tty.setraw(0); print({mode!r}, 'ready'); "
        code += "print(sys.stdin.buffer.readline().hex())"
        process = self.on_terminal(PYTHON, "-c", code, size=(1000, 5))
        process.expect("ready")
        process.press(*keys, "Ctrl-J")
        return bytes.fromhex(process.wait().text.split()[-1]).decode().removesuffix("\n")

    def test_each_sends_what_an_xterm_does_in_any_letter_case(self):
        codes = {"Enter": "\r", "TAB": "\t", "escape": "\x1b", "Backspace": "\x7f", "Space": " "}
        codes |= {"Ctrl-C": "\x03", "ctrl-[": "\x1b", "Ctrl-Space": "\0", "Ctrl-Alt-a": "\x1b\x01"}
        codes |= {"j": "j", "J": "J", "é": "é", "-": "-", " ": " "}
        codes |= {"Alt-b": "\x1bb", "ALT-B": "\x1bb", "Alt-Shift-b": "\x1bB", "Alt--": "\x1b-"}
        codes |= {
            "Shift-Tab": "\x1b[Z",
            "Ctrl-Left": "\x1b[1;5D",
            "Alt-Delete": "\x1b[3;3~",
            "f5": "\x1b[15~",
        }
        self.assertEqual(self.received(*codes), "".join(codes.values()))

    def test_cursor_keys_follow_the_programs_mode(self):
        for mode, start in {"": "\x1b[", "\x1b[?1h": "\x1bO", "\x1b[?1h\x1b[?25;1l": "\x1b["}.items():
            self.assertEqual(self.received("Up", "End", "PageUp", mode=mode), f"{start}A{start}F\x1b[5~")

    def test_an_unknown_key_lists_the_names_and_nothing_is_pressed(self):
        process = self.on_terminal("cat")
        for key in (
            "Entr",
            "",
            "qq",
            "\r",
            "F13",
            "Ctrl-",
            "Ctrl-1",
            "Shift-Enter",
            "Meta-x",
            "xctrl-a",
            "Ctrl-Shift-a",
        ):
            self.assertRaisesRegex(
                ValueError, "no key .*Enter, .*PageDown, .*send", process.press, "Tab", key
            )
        self.assertRaisesRegex(TypeError, "one argument", process.press, ["Up"])
        process.close_stdin()
        self.assertEqual(process.wait().stdout, "")

    def test_backspace_erases_a_whole_character(self):
        process = self.on_terminal("sh", "-c", "head -n 1 >line")
        process.send("aé")
        process.press("Backspace", "Enter")
        process.wait()
        self.assertEqual((self.box.path / "line").read_bytes(), b"a\n")

    def test_typing_at_a_terminal_that_has_hung_up_as_on_macos_is_no_error(self):
        process = self.on_terminal("cat")
        with mock.patch.object(os, "write", side_effect=OSError(errno.EIO, "Input/output error")):
            process.send("lost")
        process.close_stdin()
        self.assertEqual(process.wait().stdout, "")


class Pace(TerminalCase):
    def reads(self, process):
        process.press(".")
        return ast.literal_eval(process.wait().text.split("\n")[-2])

    def test_each_key_and_what_follows_it_has_a_read_of_its_own_and_no_call_waits_for_that(self):
        process = self.running(READER)
        process.press("Tab")
        process.send_line("rope")
        process.send_line("")
        process.press("Up", "j")
        process.send("pasted\r")
        process.close_stdin()
        self.box.write("go", "")
        self.assertEqual(self.reads(process), ["\t", "rope", "\r", "\r", "\x1b[A", "j", "pasted\r", "\x04"])

    @needs_proc
    def test_a_key_waits_while_the_program_works_on_the_last_one(self):
        process = self.running(WORKER)
        process.press("a", "b")
        self.assertEqual(process.wait().text.split(), ["ready", "False", "b"])

    def test_a_program_that_never_rests_gets_its_keys_all_the_same(self):
        self.enter(mock.patch.object(keyboard, "_LONGEST_REACTION", 0.2))
        self.enter(mock.patch.object(keyboard, "_is_at_work", return_value=True))
        self.box.write("go", "")
        process = self.running(READER)
        process.press("a", "b", "c", "d")
        process.expect("got d")
        with mock.patch.object(keyboard, "_LONGEST_REACTION", 1000):  # It isn't given that long again.
            process.press("e", "f")
            self.assertEqual(self.reads(process), list("abcdef"))

    def test_ctrl_c_does_not_wait_for_the_work_that_it_is_to_interrupt(self):
        self.enter(mock.patch.object(keyboard, "_LONGEST_REACTION", 1000))
        self.enter(mock.patch.object(keyboard, "_is_at_work", return_value=True))
        code = "import os, tty; tty.setraw(0); print('ready'); print(os.read(0, 9), os.read(0, 9))"
        process = self.running(code)
        process.send("work")
        process.press("Ctrl-C")
        self.assertIn(r"b'work' b'\x03'", process.wait().text)

    def test_the_end_of_the_block_leaves_time_for_held_keys(self):
        self.enter(mock.patch.object(settling, "_TYPING_PATIENCE", 60))
        with self.running(READER) as process:
            process.press("a", "b", "c", "d")
            self.box.write("go", "")
        self.assertIn("got a\ngot b\n", process.wait().text)

    def test_a_program_that_reads_nothing_gets_ctrl_c_even_behind_a_full_buffer(self):
        code = "import time, tty; tty.setcbreak(0); print('ready'); time.sleep(100)"
        processes = {count: self.running(code) for count in (1, 10_000, 300_000)}
        for count, process in processes.items():
            process.send_line("x" * count)
            process.press("Down", "Ctrl-C")
        for process in processes.values():
            self.assertEqual(process.wait().exit_code, -signal.SIGINT)

    def test_a_ctrl_c_that_was_held_still_counts_as_the_tests_own_doing(self):
        script = "trap 'echo bye; exit 1' INT; stty -icanon; echo ready; while :; do sleep 0.05; done"
        with self.new_sandbox(strict=True) as box:
            process = box.spawn(["sh", "-c", script], tty=True)
            process.expect("ready")
            process.press("x", "Ctrl-C")
            self.assertEqual(process.expect("bye")[0], "bye")

    def test_ctrl_q_reaches_a_program_that_ctrl_s_has_stopped(self):
        code = "import os, tty; tty.setcbreak(0); print('ready'); os.read(0, 1); print('on'); print(input())"
        process = self.running(code)
        process.press("Ctrl-S", "a", "b", "c", "Ctrl-Q", "Ctrl-J")
        self.assertEqual(process.wait().text, "ready\non\nbc\n")

    def test_held_keys_go_at_once_when_the_program_returns_to_whole_lines(self):
        script = (
            "stty -icanon -echo; echo ready; until [ -e go ]; do sleep 0.01; done; stty icanon echo; sleep 99"
        )
        process = self.on_terminal("sh", "-c", script)
        process.expect("ready")
        process.press("a", "b", "c")
        self.box.write("go", "")
        self.assertEqual(process.expect_screen("bc"), "ready\nbc")


class LongLines(TerminalCase):
    def test_the_longest_lines_arrive_whole_and_longer_ones_are_refused(self):
        process = self.on_terminal("sh", "-c", "cat >lines")
        self.assertRaisesRegex(ValueError, "5,000 bytes.*input=", process.send_line, "x" * 5000)
        self.assertRaisesRegex(ValueError, "bytes", process.send_line, "é" * (LONGEST // 2 + 1))
        process.send(("x" * LONGEST + "\n") * 3)
        process.send("x" * LONGEST)
        self.assertRaisesRegex(ValueError, f"{LONGEST + 1:,} bytes", process.send, "x")
        process.press("Enter", "Ctrl-D")
        process.wait()
        self.assertEqual((self.box.path / "lines").read_text(), ("x" * LONGEST + "\n") * 4)

    def test_a_program_in_raw_mode_gets_any_length(self):
        code = "import sys, tty; tty.setraw(0); print('ready'); print(len(sys.stdin.buffer.readline()))"
        process = self.on_terminal(PYTHON, "-c", code)
        process.expect("ready")
        process.send("x" * 200_000 + "\n")
        self.assertEqual(process.wait().text.split(), ["ready", "200001"])


class Input(TerminalCase):
    def test_it_is_piped_while_keys_go_to_the_terminal(self):
        script = "test ! -t 0 -a -t 1 && wc -c && read word </dev/tty && echo got $word"
        process = self.on_terminal("sh", "-c", script, input="x" * 300_000)
        process.expect_screen("300000")
        process.send_line("typed")
        self.assertEqual(process.wait().text.split(), ["300000", "typed", "got", "typed"])

    def test_run_pipes_it_too_and_the_transcript_shows_it(self):
        result = self.box.run(["sort"], tty=True, input="b\na\n")
        self.assertIn("[stdin]\nb\na\n[terminal]\na\nb\n[exit 0", str(result))
        self.assertEqual(self.box.run(["cat"], tty=True, input="").text, "")

    def test_without_a_terminal_it_is_all_of_stdin(self):
        process = self.enter(self.box.spawn(["cat"], input="all"))
        self.assertRaisesRegex(ValueError, "stdin ends after input=", process.send, "more")
        process.close_stdin()
        self.assertEqual(process.wait().stdout, "all")

    def test_run_scribe_types_at_prompts_on_a_terminal(self):
        script = "test -t 0 && while printf '> '; read line; do echo did $line; done"
        options = {"repo": self.box.path, "entry": ["sh", "-c", script], "prompt": "> ", "tty": True}
        self.assertIn("> a\ndid a\n> finalize\n", run_scribe(["a"], **options).text)


class Queries(TerminalCase):
    def test_they_are_answered_in_run_and_the_answers_are_not_the_tests_input(self):
        for given in (None, "piped"):
            result = self.box.run([PYTHON, "-c", ASK], tty=True, input=given)
            self.assertEqual((self.box.path / "answers").read_bytes(), b"\x1b[2;3R\x1b[?1;2c")
            self.assertNotIn("2;3R", str(result))
        [record] = self.base.rglob("record.json")
        self.assertEqual([item["input_size"] for item in json.loads(record.read_text())["commands"]], [0, 5])

    def test_they_are_answered_while_the_test_does_something_else(self):
        self.on_terminal(PYTHON, "-c", ASK)
        self.box.run(["sh", "-c", "until [ -s answers ]; do sleep 0.01; done"], check=True)
