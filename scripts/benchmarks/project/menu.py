"""A full-screen program: a click chooses a row, q quits, and any other key or a resize moves down."""

import contextlib
import curses


def choose(window: curses.window) -> None:
    curses.mousemask(curses.BUTTON1_PRESSED)
    curses.mouseinterval(0)
    chosen = 0
    while True:
        for row in range(20):
            window.addstr(row, 0, f"{'>' if row == chosen else ' '} item {row:02}")
        key = window.getch()
        if key == ord("q"):
            return
        if key != curses.KEY_MOUSE:
            chosen += 1
        else:
            with contextlib.suppress(curses.error):  # The release, which it didn't ask for.
                chosen = curses.getmouse()[2]


curses.wrapper(choose)
