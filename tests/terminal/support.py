"""What the tests of terminals share."""

import json
import re

from skyreach_testkit.terminal.emulator import Emulator
from tests.process.running import BARE_PYTHON
from tests.support import PYTHON, ScratchCase, program

# Runs in a tmux pane. tmux has drawn an output once it has answered the query that follows it.
REPLAY = program("terminal/replay.py")
BOX_PARTS = str.maketrans("lqkxmjtuvwn", "┌─┐│└┘├┤┴┬┼")


def drawn(output, size=(80, 24), chooser=None):
    """An emulator that has read this output, whole or in chunks of the chooser's random sizes."""
    emulator = Emulator(size)
    data = output.encode() if isinstance(output, str) else output
    while data:
        count = chooser.randint(1, 12) if chooser else len(data)
        emulator.feed(data[:count])
        data = data[count:]
    return emulator


def with_boxes(capture):
    """tmux gives a line-drawing character as its letter, between Shift Out and Shift In."""

    def translated(match):
        return re.sub(r"(\x1b\[[0-9;:]*m)|.", lambda part: part[1] or part[0].translate(BOX_PARTS), match[1])

    return re.sub("\x0e([^\x0f]*)\x0f?", translated, capture)


def readable(capture):
    text = re.sub(r"\x1b\[[0-9;:]*m", "", with_boxes(capture))
    return re.sub(" +\n", "\n", text).rstrip("\n")


def read_by_rich(markup):
    from rich.text import Text

    return Text.from_markup(markup, emoji=False)


def styles_of(text):
    """The style of each character of a text of rich's, by row and column, without trailing blanks."""
    from rich.style import Style

    styles = [Style()] * len(text.plain)
    for start, end, style in text.spans:
        styles[start:end] = [Style.parse(style) if isinstance(style, str) else style] * (end - start)
    found = {}
    for row, line in enumerate(re.finditer("(?m)^.*$", text.plain)):
        for column, character in enumerate(line[0].rstrip(" ")):
            style = styles[line.start() + column]
            names = ("bold", "dim", "italic", "underline", "reverse", "strike")
            colours = [
                None if colour is None or colour.is_default else (colour.number, colour.triplet)
                for colour in (style.color, style.bgcolor)
            ]
            found[row, column] = (character, *(name for name in names if getattr(style, name)), *colours)
    return found


class TerminalCase(ScratchCase):
    def setUp(self):
        super().setUp()
        self.box = self.sandbox(env={"COVERAGE_*": None}, timeout=60)

    def on_terminal(self, *args, **options):
        return self.enter(self.box.spawn(args, **{"tty": True, **options}))

    def showing(self, output, **options):
        """A program that has printed this, and now waits."""
        return self.on_terminal("sh", "-c", 'printf %s "$0"; exec cat', output, **options)

    def running(self, code, *args, **options):
        """Python code that has printed "ready"."""
        process = self.on_terminal(*BARE_PYTHON, "-c", code, *args, **options)
        process.expect("ready")
        return process

    def assertLooksLike(self, emulator, capture, note=None):
        """rich reads both the kit's markup and tmux's escape codes, so the kit doesn't judge itself."""
        from rich.text import Text

        self.assertEqual(emulator.picture().text(), readable(capture), note)
        ours = read_by_rich(emulator.picture().text(styled=True))
        self.assertEqual(ours.plain, emulator.picture().text(), note)
        self.assertEqual(styles_of(ours), styles_of(Text.from_ansi(with_boxes(capture))), note)

    def captures_by_tmux(self, outputs, size):
        return self.replayed_by_tmux(REPLAY, [output.hex() for output in outputs], size)

    def replayed_by_tmux(self, replay, outputs, size):
        with self.new_sandbox(env={"COVERAGE_*": None, "TMUX": None}, timeout=300) as box:
            box.write("outputs.json", json.dumps(outputs))
            box.write("replay.py", replay)
            tmux = ["tmux", "-S", "socket", "-f", "/dev/null", "-u"]
            session = ["new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), PYTHON, "replay.py"]
            box.run([*tmux, *session, ";", "wait-for", "done"], check=True)
            # Without /proc the kit can't find a daemon. The socket is this sandbox's own.
            box.run([*tmux, "kill-server"], check=True)
            return json.loads((box.path / "screens.json").read_text())
