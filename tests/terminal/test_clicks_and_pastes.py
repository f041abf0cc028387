import ast

from skyreach_testkit import CommandTimeout, SandboxWarning
from tests.support import needs_program, program
from tests.terminal.support import TerminalCase

MOUSE = "\x1b[?1000;1006h"
BRACKETS = "\x1b[?2004h"


class ReadsCase(TerminalCase):
    def reader(self, output, **options):
        return self.running(program("terminal/shows_reads.py"), output, **options)

    def reads(self, process):
        process.press(".")
        process.wait().check_returncode()
        return ast.literal_eval((self.box.path / "reads").read_text())


class Clicks(ReadsCase):
    def test_each_encoding_and_a_read_for_each_event(self):
        for modes, expected in {
            "1000": [b"\x1b[M \xe9$", b"\x1b[M#\xe9$"],
            "9": [b"\x1b[M \xe9$"],
            "1002;1005": [b"\x1b[M \xc3\xa9$", b"\x1b[M#\xc3\xa9$"],
            "1003;1015": [b"\x1b[32;201;4M", b"\x1b[35;201;4M"],
            "1000;1015;1006": [b"\x1b[<0;201;4M", b"\x1b[<0;201;4m"],
        }.items():
            with self.subTest(modes):
                process = self.reader(f"\x1b[?{modes}h", size=(300, 5))
                process.click((200, 3))
                self.assertEqual(self.reads(process), expected)

    def test_each_button_between_keys_and_in_the_report(self):
        process = self.reader(MOUSE)
        process.press("a")
        for button in ("middle", "right", "wheel-up", "wheel-down"):
            process.click("ready", button=button)
        codes = [b"\x1b[<" + code for code in b"1;1;2M 1;1;2m 2;1;2M 2;1;2m 64;1;2M 65;1;2M".split()]
        self.assertEqual(self.reads(process), [b"a", *codes])
        self.assertIn(
            "[clicked the right button on 'ready' at column 0, row 1]\n[turned the wheel up on 'ready' at",
            str(process.wait()),
        )

    def test_text_is_found_by_its_cells(self):
        process = self.reader(f"{MOUSE}\x1b[1m漢字 e\u0301 ⚠\ufe0f Save.* Names Name")
        for text in ("字", "Save.*", "Name "):
            process.click(text, button="wheel-up")
        self.assertEqual(self.reads(process), [b"\x1b[<64;%d;1M" % x for x in (3, 11, 24)])

    def test_it_waits_for_the_text_and_for_a_mouse_that_the_last_key_turns_on(self):
        code = f"import os, tty; tty.setraw(0); print('ready'); os.read(0, 1); print({MOUSE + 'Go'!r}); "
        for target in ("Go", (5, 1)):
            process = self.running(code + "print(os.read(0, 99))")
            process.press("m")
            process.click(target)
            self.assertIn("[<0;6;2M", process.wait().text)

    def test_it_notices_that_the_last_key_turns_the_mouse_off(self):
        process = self.on_terminal("sh", "-c", f"echo '{MOUSE}ready'; read a; echo '\x1b[?1000l'; read b")
        process.expect("ready")
        process.send_line("")
        self.assertRaisesRegex(AssertionError, "hasn't turned the mouse on", process.click, (0, 0))

    def test_it_fails_without_the_mouse_or_with_the_text_twice_and_sends_nothing(self):
        for output, message in {
            "Go": "hasn't turned the mouse on",
            "\x1b[?1006hGo": "hasn't turned the mouse on",
            "\x1b[?1000;1002h\x1b[?1000lGo": "hasn't turned the mouse on",
            f"{MOUSE}Go 漢Go": r"more than once, as at \(0, 0\), \(5, 0\)",
        }.items():
            process = self.reader(output)
            self.assertRaisesRegex(AssertionError, rf"(?s){message}.*\[terminal\]", process.click, "Go")
            self.assertEqual(self.reads(process), [])

    def test_misuse_is_explained(self):
        process = self.reader("\x1b[?1000h", size=(300, 5))
        for target in [(300, 0), (0, 5), (-1, 0), (1.0, 1), (1,), 7, None, b"ok"]:
            self.assertRaisesRegex(ValueError, r"from \(0, 0\) to \(299, 4\)", process.click, target)
        for target in ("", " ", "a\nb"):
            self.assertRaisesRegex(ValueError, "in one row", process.click, target)
        self.assertRaisesRegex(ValueError, "left, middle", process.click, (0, 0), button="back")
        self.assertRaisesRegex(ValueError, "oldest encoding", process.click, (223, 0))
        self.assertEqual(self.reads(process), [])
        self.assertRaisesRegex(AssertionError, "exited before", process.click, (0, 0))
        self.assertRaises(CommandTimeout, self.showing(MOUSE, timeout=0.01).click, "absent")


class Pastes(ReadsCase):
    def test_it_has_a_read_of_its_own_and_brackets_only_on_request(self):
        for output, expected in {
            BRACKETS: b"\x1b[200~a\rb\r\xc3\xa9\x1b[201~",
            f"{BRACKETS}\x1b[?2004l": b"a\rb\r\xc3\xa9",
        }.items():
            process = self.reader(output)
            process.send("x")
            process.paste("a\r\nb\né")
            process.send("y")
            self.assertEqual(self.reads(process), [b"x", expected, b"y"])
            self.assertIn("\n[pasted 6 characters]\n", str(process.wait()))

    def test_no_text_ends_the_bracket(self):
        process = self.reader(BRACKETS)
        texts = ["\x1b[201~", "\x1b\x1b[201~", "\x1b[20\x1b[201~1~", "\x1b[2\x0301~", "\x1b[1m"]
        for text in texts:
            process.paste(text)
        inside = [b"[201~", b"[201~", b"\x1b[20[201~1~", b"[201~", b"\x1b[1m"]
        self.assertEqual(self.reads(process), [b"\x1b[200~%b\x1b[201~" % each for each in inside])

    def test_a_long_one_arrives_whole(self):
        process = self.reader(BRACKETS)
        process.paste("line\n" * 50_000)
        self.assertEqual(b"".join(self.reads(process)), b"\x1b[200~" + b"line\r" * 50_000 + b"\x1b[201~")

    @needs_program("bash")
    def test_a_shell_runs_nothing_until_enter_even_just_after_another_command(self):
        shell = self.on_terminal("bash", "--norc", env={"PS1": "go> "})
        shell.expect("go> ")
        shell.send_line("true")
        shell.paste(": >one\n\x03#\x1b[201~\n: >two\n")
        shell.expect_screen(">two")
        self.assertEqual(list(self.box.path.iterdir()), [])
        shell.press("Enter")
        shell.wait_until((self.box.path / "two").exists)

    @needs_program("bash")
    def test_a_match_in_the_echo_of_a_paste_is_warned_of(self):
        shell = self.on_terminal("bash", "--norc", env={"PS1": "go> "})
        shell.expect("go> ")
        shell.paste("echo DONE")
        shell.press("Enter")
        self.assertWarnsRegex(SandboxWarning, "matched the echo", shell.expect, "DONE")


class OnPipes(TerminalCase):
    def test_each_is_refused(self):
        process = self.enter(self.box.spawn(["cat"]))
        for name, use in {
            "click": lambda: process.click("x"),
            "paste": lambda: process.paste("x"),
            "resize": lambda: process.resize(9, 9),
            "terminal": lambda: process.terminal,
        }.items():
            self.assertRaisesRegex(ValueError, f"{name} needs a terminal.*tty=True", use)
        self.assertRaisesRegex(
            ValueError, "needs a terminal.*tty=True", lambda: self.box.run(["true"]).terminal
        )
