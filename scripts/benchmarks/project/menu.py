"""A full-screen program: j moves down, and q quits."""

import curses


def choose(window: curses.window) -> None:
    chosen = 0
    while True:
        for row in range(20):
            window.addstr(row, 0, f"{'>' if row == chosen else ' '} item {row:02}")
        if window.getkey() == "q":
            return
        chosen += 1


curses.wrapper(choose)
