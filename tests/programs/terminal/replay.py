import json
import os
import subprocess
import sys
import tty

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
