import random
import unittest

from tests.support import needs_module, needs_program, program
from tests.terminal.support import TerminalCase, drawn

SIZE = (12, 6)


def after(script, size=SIZE):
    """An emulator that has had these outputs and sizes."""
    emulator = drawn("", size)
    for step in script:
        if isinstance(step, str):
            emulator.feed(step.encode())
        else:
            emulator.resize(step)
    return emulator


def random_script(chooser):
    """It avoids what tmux 3.3 gets wrong.

    That is: adding rows after lines were wrapped anew; half of a wide character at the edge of the alternate
    screen; and any line that wraps on that screen or out of the scrollback, when the main one comes back.
    """

    def text():
        letters = [*"ABCDEFG ", *(["漢", "E\u0301"] if is_wide else [])]
        pieces = []
        for _ in range(chooser.randint(1, 9)):
            pieces.append(chooser.choice(["", "\x1b[1;31m", "\x1b[m", "\x1b[4m"]))
            pieces += chooser.choices(letters, k=chooser.choice([0, 3, 5, 12, 20]))
            pieces.append(chooser.choice(["\r\n", "\r\n", "x"]))
        return "".join(pieces)

    def size(most_rows=9):
        return chooser.randint(4, 20), chooser.randint(2, most_rows)

    is_wide = chooser.random() < 0.3
    script = [SIZE, text() + chooser.choice(["", "", "\r", "\x1b[H"])]
    if chooser.random() < 0.3 and not is_wide:
        return [
            *script,
            "\x1b[3J\x1b[?1049h",
            *chooser.choice([[text(), size()], ["\rab", size(), "\x1b[?1049l"]]),
        ]
    first = size()
    return [*script, first, *chooser.choice([[], [size(first[1])], ["\r\n" + text(), size(first[1])]])]


@needs_program("tmux")
@needs_module("rich")
class AgainstTmux(TerminalCase):
    seeds = range(120)

    def test_the_text_and_the_cursor_are_kept_alike(self):
        scripts = [random_script(random.Random(seed)) for seed in self.seeds]
        captures = self.replayed_by_tmux(program("terminal/replay_resizes.py"), scripts, SIZE)
        for script, capture in zip(scripts, captures, strict=True):
            with self.subTest(script):
                cursor, _, screen = capture.partition("\n")
                emulator = after(script)
                self.assertLooksLike(emulator, screen)
                x, y = map(int, cursor.split())
                self.assertEqual(
                    emulator.feed(b"\x1b[6n"), b"\x1b[%d;%dR" % (y + 1, min(x + 1, emulator.size[0]))
                )


class Rows(unittest.TestCase):
    def test_no_text_is_lost_whatever_the_sizes(self):
        text = "".join(f"line {number} of 漢字 {'x' * number}\n" for number in range(40))
        emulator = after([text.replace("\n", "\r\n"), (2, 1), (1000, 1000), (7, 3), (80, 24)])
        self.assertEqual(emulator.view().text, text)

    def test_what_scrolled_off_before_a_clear_stays_off(self):
        self.assertEqual(after(["1\r\n2\r\n3\r\n4", (5, 3)], (5, 2)).picture().text(), "2\n3\n4")
        for clear in ("\x1b[H\x1b[2J", "\x1b[H\x1b[J", "\x1bc"):
            self.assertEqual(after([f"1\r\n2\r\n3\r\n4{clear}new", (6, 4)], (5, 2)).picture().text(), "new")

    def test_a_wide_character_at_the_new_edge_of_the_alternate_screen_is_blanked(self):
        self.assertEqual(after(["\x1b[?1049hab漢字", (5, 6)]).picture().text(), "ab漢")


class Programs(TerminalCase):
    def test_the_program_gets_the_signal_after_earlier_keys_and_sees_the_size(self):
        script = (
            "trap 'stty size' WINCH; echo ready; while :; do read line && echo got $line $(stty size); done"
        )
        process = self.on_terminal("sh", "-c", script)
        process.expect("ready")
        process.send_line("a")
        process.resize(20, 5)
        self.assertEqual(process.expect_screen("5 20"), "ready\na\ngot a 24 80\n5 20")

    def test_the_screen_has_the_new_size_at_once_and_the_report_says_so(self):
        process = self.showing("a line that wraps\n", size=(10, 3))
        process.expect("wraps\n")
        process.resize(30, 3)
        self.assertEqual(process.screen, "a line that wraps")
        process.close_stdin()
        self.assertIn("\n[resized to 30 columns and 3 rows]\n[exit 0", str(process.wait()))

    def test_misuse_is_explained(self):
        process = self.on_terminal("true")
        for size in [(0, 24), (80, 1001), (80.0, 24), ("80", "24")]:
            self.assertRaisesRegex(ValueError, "1 to 1,000", process.resize, *size)
        process.wait()
        self.assertRaisesRegex(AssertionError, "exited before the resize", process.resize, 9, 9)
