"""A menu that wraps around. The first argument says how it passes the time between a key and its answer."""

import curses
import sys
import time

ITEMS = ("forest", "hills", "swamp")


def pass_time(seconds):
    until = time.monotonic() + seconds
    while sys.argv[1] == "working" and time.monotonic() < until:
        pass
    if sys.argv[1] == "sleeping":
        time.sleep(seconds)


def choose(window, chosen=0):
    while True:
        for row, item in enumerate(ITEMS):
            window.addstr(row, 0, ("> " if row == chosen else "  ") + item)
        key = window.getkey()
        if key == "s":
            window.addstr(4, 0, "Saved")
            window.refresh()
        pass_time(0.3)
        window.addstr(4, 0, "     ")
        chosen = (chosen + {"KEY_UP": -1, "KEY_DOWN": 1}.get(key, 0)) % len(ITEMS)


curses.wrapper(choose)
