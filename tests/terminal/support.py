"""What the tests of terminals share."""

import json
import re

from skyreach_testkit.terminal.emulator import Emulator
from tests.support import PYTHON, ScratchCase

# Runs in a tmux pane. tmux has drawn an output once it has answered the query that follows it.
REPLAY = r"""
import json, os, subprocess, sys, tty
tmux = ["tmux", "-S", "socket"]
tty.setraw(0)
screens = []
for output in json.load(open("outputs.json")):
    sys.stdout.buffer.write(b"\x1b[?1049l\x1bc\x1b7" + bytes.fromhex(output) + b"\x1b[5n")
    sys.stdout.flush()
    answers = b""
    while not answers.endswith(b"\x1b[0n"):
        answers += os.read(0, 1000)
    screens.append(subprocess.check_output([*tmux, "capture-pane", "-p", "-e"]).decode())
with open("screens.json", "w") as file:
    json.dump(screens, file)
subprocess.run([*tmux, "wait-for", "-S", "done"])
input()
"""
BOX_PARTS = str.maketrans("lqkxmjtuvwn", "┌─┐│└┘├┤┴┬┼")


def drawn(output, size=(80, 24), chooser=None):
    """An emulator that has read this output, whole or in chunks of the chooser's random sizes."""
    emulator, data = Emulator(size), output.encode() if isinstance(output, str) else output
    while data:
        count = chooser.randint(1, 12) if chooser else len(data)
        emulator.feed(data[:count])
        data = data[count:]
    return emulator


def readable(capture):
    """tmux gives a line-drawing character as its letter, between Shift Out and Shift In."""
    text = re.sub(r"\x1b\[[0-9;:]*m", "", capture)
    text = re.sub("\x0e([^\x0f]*)\x0f?", lambda match: match[1].translate(BOX_PARTS), text)
    return re.sub(" +\n", "\n", text).rstrip("\n")


class TerminalCase(ScratchCase):
    def setUp(self):
        super().setUp()
        self.box = self.sandbox(env={"COVERAGE_*": None}, timeout=60)

    def on_terminal(self, *args, **options):
        return self.enter(self.box.spawn(args, tty=True, **options))

    def showing(self, output, **options):
        """A program that has printed this, and now waits."""
        return self.on_terminal("sh", "-c", 'printf %s "$0"; exec cat', output, **options)

    def screens_in_tmux(self, outputs, size):
        """The sandbox ends this tmux server, whose socket is its own."""
        with self.new_sandbox(env={"COVERAGE_*": None, "TMUX": None}, timeout=300) as box:
            box.write("outputs.json", json.dumps([output.hex() for output in outputs]))
            box.write("replay.py", REPLAY)
            tmux = ["tmux", "-S", "socket", "-f", "/dev/null", "-u"]
            session = ["new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), PYTHON, "replay.py"]
            box.run([*tmux, *session, ";", "wait-for", "done"], check=True)
            return list(map(readable, json.loads((box.path / "screens.json").read_text())))
