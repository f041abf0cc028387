import random
import re

from tests.support import PYTHON, needs_module, needs_npm_package, needs_program, node_modules
from tests.terminal.support import TerminalCase, drawn

MENU = """
const choices = ["forest", "hills", "swamp"].map((title) => ({ title, value: title }));
require(process.argv[2])({ type: "select", name: "terrain", message: "Terrain?", choices })
  .then(({ terrain }) => console.log(`chose ${terrain}`));
"""
CURSES = """
import curses

def main(window):
    window.box()
    window.addstr(1, 2, "地図 " + "=" * 20)
    log = window.derwin(3, 20, 2, 2)
    log.scrollok(True)
    log.idlok(True)
    window.refresh()
    while (key := window.getkey()) != "q":
        log.addstr(f"\\n{key}")
        log.refresh()

curses.wrapper(main)
"""


@needs_program("tmux")
class RealPrograms(TerminalCase):
    def assertSameInTmux(self, process, size=(80, 24)):
        """At the end, and at each tenth of the way there."""
        output = process.wait().stdout_bytes
        ends = [match.start() for match in re.finditer(rb"\x1b(?!\\)", output)]
        outputs = [output[:end] for end in ends[:: len(ends) // 10 + 1]] + [output]
        screens = self.screens_in_tmux(outputs, size)
        self.assertEqual([drawn(part, size, random.Random(0)).visible() for part in outputs], screens)
        self.assertEqual(process.screen, screens[-1])
        self.assertGreater(len(set(screens)), 2)

    @needs_module("prompt_toolkit")
    def test_a_prompt_toolkit_line_is_edited(self):
        code = "from prompt_toolkit import prompt; print('got', prompt('> ', bottom_toolbar='help'))"
        process = self.on_terminal(PYTHON, "-c", code)
        process.expect_screen("> ")
        process.expect_screen("help")  # It draws this only once it has been told where the cursor is.
        process.send("foo bar")
        process.expect_screen("> foo bar")
        process.press("Home")
        process.send("X")
        process.expect_screen("> Xfoo bar")
        process.press("End", "Alt-b", "Ctrl-K", "Backspace", "Enter")
        self.assertEqual(process.wait().text, "> Xfoo\ngot Xfoo\n")
        self.assertSameInTmux(process)

    @needs_program("node")
    @needs_npm_package("prompts")
    def test_a_prompts_menu(self):
        self.box.write("menu.cjs", MENU)
        process = self.on_terminal("node", "menu.cjs", node_modules() / "prompts")
        process.expect_screen(re.compile("❯ +forest"))
        for terrain in ("hills", "swamp"):
            process.press("Down")
            screen = process.expect_screen(re.compile(f"❯ +{terrain}"))
        self.assertEqual(screen.count("forest"), 1)
        process.press("Enter")
        self.assertEqual(process.wait().text, "✔ Terrain? › swamp\nchose swamp\n")
        self.assertSameInTmux(process)

    @needs_program("nano")
    def test_nano_edits_and_saves(self):
        path = self.box.write("notes.txt", "".join(f"line {number}\n" for number in range(1, 61)))
        process = self.on_terminal("nano", "--ignorercfiles", "notes.txt")
        process.expect_screen("line 20")
        process.press(*["Down"] * 29, "End")
        process.send(" 漢字")
        self.assertNotIn("line 1\n", process.expect_screen("line 30 漢字"))
        process.press("Ctrl-O")
        process.expect_screen(re.compile("Write.*: notes.txt"))
        process.press("Enter")
        process.expect_screen("Wrote 60 lines")
        process.press("Ctrl-X")
        self.assertSameInTmux(process)
        self.assertIn("line 29\nline 30 漢字\nline 31\n", path.read_text(encoding="utf-8"))

    @needs_module("_curses")
    def test_a_curses_program_knows_each_key_and_draws_a_box(self):
        process = self.on_terminal(PYTHON, "-c", CURSES, size=(30, 6))
        process.expect_screen("地図")
        names = {"Up": "UP", "Home": "HOME", "End": "END", "Delete": "DC", "Insert": "IC", "PageUp": "PPAGE"}
        names |= {f"F{number}": f"F({number})" for number in range(1, 13)}
        names |= {"Backspace": "BACKSPACE", "Shift-Left": "SLEFT", "PageDown": "NPAGE", "Shift-Tab": "BTAB"}
        for key, name in names.items():
            process.press(key)
            process.expect_screen(f"KEY_{name} ")
        process.expect_screen(
            "┌────────────────────────────┐\n"
            "│ 地図 ====================  │\n"
            "│ KEY_SLEFT                  │\n"
            "│ KEY_NPAGE                  │\n"
            "│ KEY_BTAB                   │\n"
            "└────────────────────────────┘"
        )
        process.send("q")
        self.assertSameInTmux(process, (30, 6))

    @needs_program("fzf")
    def test_fzf_reads_its_list_from_stdin_and_its_keys_from_the_terminal(self):
        process = self.on_terminal("fzf", "--height=10", input="forest\nhills\nswamp\n")
        process.expect_screen("3/3")
        process.send("sw")
        process.expect_screen(lambda screen: "1/3" in screen and "hills" not in screen)
        process.press("Enter")
        self.assertEqual(process.wait().text, "swamp\n")
        self.assertSameInTmux(process)
