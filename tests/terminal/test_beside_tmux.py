"""Real programs are resized, clicked, pasted into and ended, once on the kit's terminal and once in tmux."""

import re

from tests.support import PYTHON, needs_module, needs_npm_package, needs_program, node_modules, program
from tests.terminal.support import TerminalCase, readable

SIZE = (50, 14)
LINES = "".join(f"line {number} {'word ' * (number % 9)}end\n" for number in range(1, 61))
# The pane outlives its program, and Ctrl-C ends only that.
IN_PANE = 'trap : INT; "$@"; stty -a >settings.new; mv settings.new settings; exec sleep 999'


class Twins:
    """A program on the kit's terminal, and its twin in a tmux of its own. Each gets every action.

    Keys and clicks reach tmux through an attached client, so tmux encodes them anew for the program.
    A test clicks only one button, since tmux before 3.5 drops a click within 300 ms of another button's.
    """

    def __init__(self, test, command, files):
        self._test = test
        self._box, other = (
            test.sandbox(
                env={
                    "COVERAGE_*": None,
                    "TMUX": None,
                },
                timeout=60,
            )
            for _ in range(2)
        )
        for box in (self._box, other):
            (box.path / "node_modules").symlink_to(node_modules())
            for name, text in files.items():
                box.write(name, text)
        self.process = other.spawn(command, tty=True, size=SIZE)
        settings = self._box.write("tmux.conf", "set -g status off\nset -s escape-time 0\n")
        session = ["new-session", "env", "-u", "TMUX", "TERM=xterm", "sh", "-c", IN_PANE, "sh", *command]
        self._client = self._box.spawn(
            ["tmux", "-S", "socket", "-u", "-f", settings, *session], tty=True, size=SIZE
        )

    def _tmux(self, *args):
        return self._box.run(["tmux", "-S", "socket", "-u", *args], check=True).stdout

    def do(self, action, *args, **options):
        getattr(self.process, action)(*args, **options)
        if action == "paste":
            self._tmux("set-buffer", *args, ";", "paste-buffer", "-p")
        else:
            getattr(self._client, action)(*args, **options)

    def show(self, wanted):
        """Both come to show this, and then the same rows, cursor and modes."""
        self._client.expect_screen(wanted)
        self.process.expect_screen(wanted)
        self._test.wait_until(lambda: self._ours() == self._theirs(), self._difference)

    def end_with(self, modes):
        result = self.process.wait()
        self._test.assertEqual(result.terminal.modes, modes, (result.exit_code, str(result)))
        self._test.wait_until((self._box.path / "settings").exists)
        settings = (self._box.path / "settings").read_text().split()
        self._test.assertEqual(
            ("-icanon" in settings, "-echo" in settings), ("raw" in modes, "no echo" in modes)
        )
        self._test.wait_until(lambda: self._ours() == self._theirs(), self._difference)

    def _ours(self):
        state = self.process.terminal
        flags = [name in state.modes for name in ("alternate screen", "mouse", "hidden cursor")]
        return self.process.screen, state.cursor, flags

    def _theirs(self):
        facts = "#{cursor_x} #{cursor_y} #{pane_width} #{alternate_on} #{mouse_any_flag} #{cursor_flag}"
        numbers, _, capture = self._tmux("display", "-p", facts, ";", "capture-pane", "-p", "-e").partition(
            "\n"
        )
        x, y, columns, is_alternate, has_mouse, shows_cursor = map(int, numbers.split())
        return readable(capture), (min(x, columns - 1), y), [is_alternate, has_mouse, not shows_cursor]

    def _difference(self):
        return "\n".join(map(str, ["the kit:", *self._ours(), "tmux:", *self._theirs()]))


@needs_program("tmux")
class BesideTmux(TerminalCase):
    def twins(self, *command, **files):
        return Twins(self, command, files)

    @needs_module("_curses")
    def test_curses_which_is_left_broken_by_a_crash(self):
        twins = self.twins(PYTHON, "-c", program("terminal/curses_events.py"))
        twins.show("50x14")
        twins.do("click", "Save")
        twins.show("left at 7,1")
        twins.do("resize", 30, 8)
        twins.show("30x8")
        twins.do("resize", 70, 20)
        twins.show("70x20")
        twins.do("click", (60, 18), button="wheel-up")
        twins.show("wheel at 60,18")
        twins.do("press", "x")
        twins.end_with({"raw", "no echo", "hidden cursor", "alternate screen", "mouse", "styled"})

    @needs_module("_curses")
    def test_curses_gets_the_right_button(self):
        twins = self.twins(PYTHON, "-c", program("terminal/curses_events.py"))
        twins.show("50x14")
        twins.do("resize", 30, 8)
        twins.show("30x8")
        twins.do("click", (28, 6), button="right")
        twins.show("right at 28,6")
        twins.do("press", "x")
        twins.end_with({"raw", "no echo", "hidden cursor", "alternate screen", "mouse", "styled"})

    @needs_module("textual")
    def test_textual(self):
        twins = self.twins(PYTHON, "-c", program("terminal/textual_app.py"))
        twins.show("50x14")
        twins.do("paste", "Ada 漢")
        twins.show("Ada 漢")
        twins.do("click", "Greet")
        twins.show("Hello, Ada 漢")
        twins.do("resize", 30, 10)
        twins.show("30x10")
        twins.do("press", "Ctrl-Q")
        twins.end_with(set())

    @needs_module("prompt_toolkit")
    def test_prompt_toolkit(self):
        twins = self.twins(PYTHON, "-c", program("terminal/toolkit_prompt.py"))
        twins.show("right")
        twins.do("paste", "one 漢字 two\nthree")
        twins.show("three")
        twins.do("click", "two")
        twins.do("press", "X")
        twins.show("漢字 Xtwo")
        twins.do("resize", 30, 8)
        twins.show(re.compile("Xtwo {1,15}right"))
        twins.do("press", "Ctrl-C")
        twins.end_with(set())

    @needs_program("node")
    @needs_npm_package("ink", "react")
    def test_ink(self):
        twins = self.twins("node", "box.mjs", **{"box.mjs": program("terminal/ink_box.mjs")})
        twins.show("50 wide")
        twins.do("paste", "a b")
        twins.show('got "a b"')
        for columns in (70, 30):
            twins.do("resize", columns, 10)
            twins.show(f"{columns} wide")
        twins.do("press", "Ctrl-C")
        twins.end_with(set())

    @needs_program("fzf")
    def test_fzf(self):
        twins = self.twins("sh", "-c", "exec fzf --reverse --pointer='>' <lines", lines=LINES)
        twins.show("60/60")
        twins.do("click", "line 4 ")
        twins.show("> line 4 ")
        twins.do("click", (9, 5), button="wheel-down")
        twins.show("> line 5 ")
        twins.do("resize", 70, 20)
        twins.show("line 18 ")
        twins.do("paste", "'60")
        twins.show("1/60")
        twins.do("press", "Ctrl-C")
        twins.end_with(set())

    @needs_program("less")
    def test_less(self):
        twins = self.twins("less", "--mouse", "--wheel-lines=3", "lines", lines=LINES)
        twins.show("line 1 ")
        twins.do("click", (5, 5), button="wheel-down")
        twins.show(re.compile(r"\Aline 4 "))
        twins.do("resize", 70, 30)
        twins.show("line 32 ")
        twins.do("paste", "/line 50\n")
        twins.show(re.compile(r"\Aline 50 "))
        twins.do("press", "q")
        twins.end_with(set())

    @needs_program("nano")
    def test_nano(self):
        twins = self.twins("nano", "--ignorercfiles", "--mouse", "lines", lines=LINES)
        twins.show("Read 60 lines")
        twins.do("click", "3 word")
        twins.do("paste", "漢字\nnew ")
        twins.show("line 漢字\nnew 3 word")
        twins.do("resize", 70, 20)
        twins.show("line 14 ")
        twins.do("press", "Ctrl-X", "n")
        twins.end_with(set())

    @needs_program("bash")
    def test_a_shell_whose_lines_are_wrapped_anew(self):
        twins = self.twins("env", "PS1=go> ", "bash", "--norc", lines=LINES)
        twins.show("go>")
        twins.do("paste", "cat lines\necho $((6 * 7))")
        twins.show("7))")
        twins.do("press", "Enter")
        twins.show("\n42\ngo>")
        twins.do("resize", 20, 9)
        twins.show("line 60 word word wo\nrd")
        twins.do("resize", 70, 20)
        twins.show("line 45 ")
        twins.do("press", "Ctrl-D")
        twins.end_with(set())
