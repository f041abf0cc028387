"""Keys, long lines, piped input and the answers to queries."""

import errno
import json
import os
import sys
from unittest import mock

from skyreach_testkit import run_scribe
from tests.support import PYTHON
from tests.terminal.support import TerminalCase

LONGEST = 4095 if sys.platform == "linux" else 1023
ASK = r"""
import os, tty
terminal = os.open("/dev/tty", os.O_RDWR)
tty.setcbreak(terminal)
os.write(terminal, b"\n  \x1b[6n\x1b[c")
answers = b""
while not answers.endswith(b"c"):
    answers += os.read(terminal, 99)
open("answers", "wb").write(answers)
"""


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
            "q",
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
