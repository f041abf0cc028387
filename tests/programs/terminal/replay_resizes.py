"""Runs in a tmux pane. Each script is a list of outputs and sizes, and its screen and cursor are saved."""

import json
import os
import subprocess
import tty


def tmux(*args):
    return subprocess.check_output(["tmux", "-S", "socket", *args]).decode()


def draw(output):
    os.write(1, output.encode() + b"\x1b[5n")
    answers = b""
    while not answers.endswith(b"\x1b[0n"):
        answers += os.read(0, 1000)


tty.setraw(0)
screens = []
with open("outputs.json") as file:
    scripts = json.load(file)
for script in scripts:
    for step in script:
        if isinstance(step, str):
            draw(step)
        else:
            tmux("resize-window", "-x", str(step[0]), "-y", str(step[1]))
    screens.append(tmux("display", "-p", "#{cursor_x} #{cursor_y}", ";", "capture-pane", "-p", "-e"))
    draw("\x1b[?1049l\x1bc\x1b[3J")
with open("screens.json", "w") as file:
    json.dump(screens, file)
tmux("wait-for", "-S", "done")
input()
