import random
import re

from tests.support import PYTHON, needs_module, needs_npm_package, needs_program, node_modules, program
from tests.terminal.support import TerminalCase, drawn, readable

MENU = """
const choices = ["forest", "hills", "swamp"].map((title) => ({ title, value: title }));
require(process.argv[2])({ type: "select", name: "terrain", message: "Terrain?", choices })
  .then(({ terrain }) => console.log(`chose ${terrain}`));
"""
CURSES = program("terminal/curses_log.py")
CURSES_MENU = program("terminal/curses_menu.py")
INK = program("terminal/ink_app.mjs")


@needs_program("tmux")
@needs_module("rich")
class RealPrograms(TerminalCase):
    def assertSameInTmux(self, process, size=(80, 24), stream="stdout"):
        """At the end, and at each tenth of the way there."""
        result = process.wait()
        output = getattr(result, f"{stream}_bytes")
        ends = [match.start() for match in re.finditer(rb"\x1b(?!\\)", output)]
        outputs = [output[:end] for end in ends[:: len(ends) // 10 + 1]] + [output]
        captures = self.captures_by_tmux(outputs, size)
        for part, capture in zip(outputs, captures, strict=True):
            # tmux's capture shows a synchronized frame as far as it has got.
            self.assertLooksLike(drawn(part + b"\x1b[?2026l", size, random.Random(0)), capture)
        self.assertEqual(process.screen, readable(captures[-1]))
        self.assertGreater(len(set(captures)), 2)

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

    @needs_program("fzf")
    def test_fzf_prints_its_choice_apart_from_its_screen_and_highlights_the_match(self):
        def shows_one_match(screen):
            self.assertIn("1/3", screen.split("\n")[1])
            self.assertNotIn("forest", screen)
            return True

        colours = "--color=16,hl+:red:underline,fg+:-1:regular,bg+:-1"
        options = {"tty": {"stderr"}, "input": "forest\nhills\nswamp\n"}
        process = self.on_terminal("fzf", "--reverse", "--height=10", colours, **options)
        process.expect_screen(lambda screen: "swamp" in screen.split("\n")[4])
        process.press("s", "w")
        process.expect_screen(shows_one_match)
        process.expect_screen(re.compile(r"underline red]sw\[/]amp"), styled=True)
        process.press("Enter")
        result = process.wait()
        self.box.assert_exit(result, 0, stdout=["swamp"])
        self.assertEqual((result.stdout, result.text), ("swamp\n", ""))
        self.assertSameInTmux(process, stream="stderr")

    @needs_module("_curses")
    def test_a_curses_menu_marks_its_choice_only_by_reverse_video(self):
        process = self.on_terminal(PYTHON, "-c", CURSES_MENU, size=(30, 5))
        before = process.expect_screen("swamp")
        self.assertIn("[reverse yellow on blue]forest[/]", process.styled_screen)
        process.press("Down")
        styled = process.expect_screen("[reverse yellow on blue]hills[/]", styled=True)
        self.assertEqual(process.screen, before)
        self.assertEqual(styled.count("reverse"), 1)
        self.assertTrue(styled.startswith("[bold underline yellow on blue]\\[go][/]\n"), styled)
        process.press("j", "Enter")
        self.assertEqual(process.wait().text, "chose swamp\n")
        self.assertSameInTmux(process, (30, 5))

    @needs_program("node")
    @needs_npm_package("ink", "ink-text-input", "react")
    def test_an_ink_prompt_takes_lines_and_keys_even_in_ci(self):
        self.machine_has(CI="true")
        self.box = self.sandbox(timeout=60)
        self.box.write("list.mjs", INK)
        (self.box.path / "node_modules").symlink_to(node_modules())
        process = self.on_terminal("node", "list.mjs")
        process.expect_screen("Item? ")
        process.send_line("rope")
        process.send_line("torch")
        process.press("m", "a", "x", "Backspace", "p", "Enter")
        process.expect_screen("packed: [bold green]rope, torch, map[/]", styled=True)
        process.send_line("q")
        self.assertIn("packed: [bold green]rope, torch, map[/]\n", process.wait().styled_text)
        self.assertSameInTmux(process)

    @needs_module("_curses")
    def test_a_program_under_tmux_sees_its_panes_size(self):
        code = "import curses; print(curses.wrapper(lambda pane: pane.getmaxyx()), file=open('size', 'w'))"
        tmux = ["tmux", "-S", "socket", "-f", "/dev/null", "new-session", "-d", "-x30", "-y9"]
        path = self.box.write("size", "")
        self.box.run([*tmux, PYTHON, "-c", code], check=True)
        self.assertEqual(self.showing("").wait_until(path.read_text), "(9, 30)\n")
