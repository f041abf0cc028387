import json
import random
import tracemalloc
import unittest

from tests.support import needs_module, needs_npm_package, needs_program, node_modules, program
from tests.terminal.support import TerminalCase, drawn

SIZE = (12, 6)
STYLES = [
    "",
    "0",
    "1",
    "2",
    "3",
    "4",
    "7",
    "9",
    "22",
    "23",
    "24",
    "27",
    "29",
    "31",
    "97",
    "39",
    "44",
    "102",
    "49",
]
STYLES += ["38;5;200", "48;5;17", "38;2;1;2;255", "48;2;9;0;7", "38:5:99", "38:2::4:5:6", "4:0"]
XTERM_JS = program("terminal/xterm.cjs")


def random_output(chooser, wide):
    """It avoids what tmux 3.3 gets wrong, which ``Drawing`` covers.

    That is: half of a wide character; inserting more cells or rows than it pushes along; insert mode across
    a wrap; and combining marks while wrapping is off.
    """
    pick, between = chooser.choice, chooser.randint

    def count():
        return pick(["", "0", "1", "2", "3", "5", "11", "12", "40"])

    def text(most, letters="ABCDEFG "):
        return "".join(chooser.choices(letters, k=between(1, most)))

    def blank_row():
        return f"\x1b[{count()}H\x1b[J"

    kinds = [
        lambda: pick(["\r", "\n", "\r\n", "\x1bM", "\x1bD", "\x1bE", "\x1b7", "\x1b8", "\x1b[s", "\x1b[u"]),
        lambda: pick(
            ["\x1b[1;31m", "\x1b]2;title\x07", "\x1b[?25l", "\x1b[>4;2m", "\x1b[5 q", "\x1b[9y", "\a"]
        ),
        *[lambda: f"\x1b[{';'.join(chooser.choices(STYLES, k=between(1, 3)))}m"] * 3,
        lambda: pick(["\b", "\t", "\x1bH", "\x1b[g", "\x1b[3g"]),
        lambda: f"\x1b[{count()}{pick('ABCDEFGdZ`')}",
        lambda: f"\x1b[{count()};{count()}{pick('Hf')}",
        lambda: f"\x1b[{count()};{between(1, 7)}r",
        lambda: f"\x1b[{pick(['', '0', '1', '2'])}{pick('JK')}" if not wide else "\x1b[2K",
        lambda: f"\x1b[{count()}{pick('MST')}",
        lambda: f"\x1b[{between(1, 5)}d\x1b[{pick(['', '1'])}L",
        lambda: pick(["\x1b[?1049h{}\x1b[?1049l", "\x1b[?47h{}\x1b[?47l"]).format(text(20)),
    ]
    narrow = [
        lambda: text(15),
        lambda: text(30),
        lambda: text(8, ["É", "E\u0301"]),
        lambda: f"\x1b[{count()}{pick('PX')}",
        lambda: f"\x1b[{between(1, 6)}G\x1b[{between(0, 3)}@",
        lambda: f"\x1b[{between(1, 6)}G\x1b[4h{text(5)}\x1b[4l",
        lambda: f"\x1b[{between(1, 12)}G\x1b[?7l{text(15)}\x1b[?7h",
        lambda: f"Z\x1b[{count()}b",
        lambda: pick(["\x1b(0{}\x1b(B", "\x1b)0\x0e{}\x0f"]).format(text(5, "lqkxmjtuvwn")),
    ]
    broad = [lambda: blank_row() + text(20, ["漢", "😀", "X", "E\u0301", "字\u0301"])] * 4
    pieces = [pick(kinds + (broad if wide else narrow))() for _ in range(30)]
    pieces.insert(between(0, 30), pick(["", "", "", "\x1b[?1047h"]))
    # tmux would recall the cursor that an earlier output saved for the alternate screen.
    return ("\x1b[?1049h\x1b[?1049l" + "".join(pieces)).encode()


@needs_program("tmux")
@needs_module("rich")
class AgainstTmux(TerminalCase):
    seeds = range(400)

    def test_random_sequences_in_random_chunks(self):
        outputs = [random_output(random.Random(seed), wide=seed % 4 == 0) for seed in self.seeds]
        captures = self.captures_by_tmux(outputs, SIZE)
        for seed, output, capture in zip(self.seeds, outputs, captures, strict=True):
            self.assertLooksLike(drawn(output, SIZE, random.Random(seed)), capture, (seed, output))


@needs_program("node")
@needs_npm_package("@xterm/headless")
class AgainstXtermJs(TerminalCase):
    """For what tmux ignores, and for the end of a wrap, which tmux never forgets."""

    def test_a_program_that_redraws_wrapped_rows_and_moves_in_rare_ways(self):
        wrapped = "a: working for long\x1b[A\r"
        outputs = [
            *(f"{wrapped}a: done{erase}\r\nb: done\x1b[K" for erase in ("\x1b[K", "\x1b[?K", "\x1b[9X")),
            f"{wrapped}a: done, truly\x1b[K",
            f"{wrapped}\x1b[Ca\x1b[Ka: longer than a row\x1b[K",
            "a\x1b[3ab\x1b[2ec\x1b[?1048h\x1b[Hd\x1b[?1048le\x1b[99e\x1b[99af",
        ]
        headless = node_modules() / "@xterm/headless"
        theirs = self.box.run(
            ["node", "-e", XTERM_JS, headless], input=json.dumps(outputs), check=True
        ).json()
        ours = []
        for output in outputs:
            self.box.write("output", output)
            ours.append(self.box.run(["cat", "output"], tty=True, size=SIZE).text)
        self.assertEqual(ours, theirs)
        self.assertEqual(ours[:3], ["a: done\nb: done"] * 3)


class Drawing(unittest.TestCase):
    def check(self, cases, size=(6, 3)):
        for output, expected in cases.items():
            with self.subTest(output[:50]):
                self.assertEqual(drawn(output, size).picture().text(), expected)
                self.assertEqual(drawn(output, size, random.Random(0)).picture().text(), expected)

    def test_half_of_a_wide_character_is_blanked(self):
        self.check(
            {
                "漢字\rx": "x 字",
                "漢字\x1b[2Gx": " x字",
                "漢字\x1b[2Gxy": " xy",
                "漢字\x1b[4G\x1b[K": "漢",
                "漢字\r\x1b[P": " 字",
                "漢字漢\r\x1b[@": " 漢字",
                "abcde漢": "abcde\n漢",
                "\x1b[?7labcde漢": "abcde",
            }
        )
        self.check({"漢": "\ufffd"}, (1, 1))

    def test_inserting(self):
        self.check(
            {
                "abcdef\r\x1b[5@": "     a",
                "abcdef\r\x1b[6@": "",
                "a\r\nb\r\nc\x1b[H\x1b[2L": "\n\na",
                "\nxyz\x1b[1;6H\x1b[4hab": "     a\nbxyz",
            }
        )

    def test_marks_join_the_character_before_them(self):
        self.check(
            {
                "abcde\u0301f\u0301g": "abcde\u0301f\u0301\ng",
                "\u0301a": "a",
                "e\x1b[m\u0301\x1b[2Gx": "e\u0301x",
            }
        )

    def test_a_program_that_sends_nonsense_loses_no_text(self):
        self.check(
            {
                b"a\xffb": "a\ufffdb",
                "a\x1b[1;2\x1b[Cb": "a b",
                "a\x1b[1\x18b": "ab",
                "a\x1bP" + "x" * 1000 + "\x1b\\b": "ab",
                "a\x1b[" + "1" * 5000 + "Cb": "ab",
                "a\x1b[?1;2:3$z\x1b#6\x00\x7f\x9bb": "ab",
            }
        )

    def test_relative_moves_selective_erasing_and_the_mode_that_saves_the_cursor(self):
        self.check(
            {
                "a\x1b[2ab\x1b[9ac": "a  b c",
                "a\x1b[eb\x1b[9ec": "a\n b\n  c",
                "abcd\x1b[3G\x1b[?K": "ab",
                "abcd\x1b[2G\x1b[?1K": "  cd",
                "ab\r\ncd\x1b[1;2H\x1b[?J": "a",
                "a\x1b[?1048h\r\nb\x1b[?1048lc": "ac\nb",
            }
        )

    def test_resets(self):
        self.check({"old\x1b(0\x1b[?1049h\x1bcq": "q", "q\x1b(0\x1b[4h\x1b[!p\rq": "q"})

    def test_huge_counts_cost_no_more_than_the_screen(self):
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        for final in "@ABCDEFGHILMPSTXZbdr":
            self.assertLess(len(drawn(f"x\x1b[{10**30}{final}y").view().text), 200, final)
        self.assertLess(len(drawn("x" + "\u0301" * 1000).picture().text()), 100)
        self.assertLess(tracemalloc.get_traced_memory()[1], 1_000_000)

    def test_queries_are_answered_for_the_moment_at_which_they_came(self):
        for output, answers in {
            b"ab\x1b[6n\r\n\x1b[6n": b"\x1b[1;3R\x1b[2;1R",
            b"x" * 80 + b"\x1b[?6n": b"\x1b[?1;80R",
            b"\x1b[5n\x1b[c\x1b[>0c": b"\x1b[0n\x1b[?1;2c\x1b[>0;0;0c",
            b"\x1b[?1;2c\x1b[>0;0;0c\x1b[>1c\x1b[0n": b"",
        }.items():
            self.assertEqual(drawn("").feed(output), answers)

    def test_queries_for_colours_are_answered_and_end_as_they_did(self):
        for output, answers in {
            b"\x1b]11;?\a": b"\x1b]11;rgb:0000/0000/0000\a",
            b"\x1b]10;?;?\x1b\\": b"\x1b]10;rgb:ffff/ffff/ffff\x1b\\\x1b]11;rgb:0000/0000/0000\x1b\\",
            b"\x1b]12;?\a\x1b[?996n": b"\x1b]12;rgb:ffff/ffff/ffff\a\x1b[?997;1n",
            b"\x1b]4;1;?;2;red;67;?\a": b"\x1b]4;1;rgb:cdcd/0000/0000\a\x1b]4;67;rgb:5f5f/8787/afaf\a",
            b"\x1b]4;255;?;256;?\a": b"\x1b]4;255;rgb:eeee/eeee/eeee\a",
            b"\x1b]11;red\a\x1b]52;c;?\a\x1b]8;;a?b\a\x1b]4;?\a\x1b]?\a": b"",
        }.items():
            emulator = drawn("")
            self.assertEqual(emulator.feed(output), answers)
            self.assertEqual(b"".join(emulator.feed(bytes([byte])) for byte in output), answers)
            self.assertEqual(emulator.picture().text(), "")
