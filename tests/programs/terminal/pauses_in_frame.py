"""Draws half a frame, waits a moment in the way that the first argument names, and draws the rest."""

import os
import select
import signal
import socket
import subprocess
import sys
import termios
import threading
import time

MOMENT = 0.2


def alarm():
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, MOMENT)
    signal.pause()


def thread():
    worker = threading.Thread(target=time.sleep, args=[MOMENT])
    worker.start()
    worker.join()


def timed_read():
    settings = termios.tcgetattr(0)
    settings[3] &= ~termios.ICANON
    settings[6][termios.VMIN], settings[6][termios.VTIME] = 0, 2
    termios.tcsetattr(0, termios.TCSANOW, settings)
    os.read(0, 1)


def server():
    """The test answers."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[2])
        select.select([connection], [], [])


WAYS = {
    "sleep": lambda: time.sleep(MOMENT),
    "select": lambda: select.select([0], [], [], MOMENT),
    "poll": lambda: select.poll().poll(MOMENT * 1000),
    "epoll": lambda: select.epoll().poll(MOMENT),
    "lock": lambda: threading.Event().wait(MOMENT),
    "child": lambda: subprocess.run(["sleep", str(MOMENT)]),
    "detached child": lambda: subprocess.run(["sleep", str(MOMENT)], start_new_session=True),
    "stub": lambda: subprocess.run(["slow"]),
    "alarm": alarm,
    "thread": thread,
    "timed read": timed_read,
    "server": server,
}
print("top")
WAYS[sys.argv[1]]()
print("bottom")
