"""Shows its size and the last event in a box. With x, it dies without restoring the terminal."""

import curses
import os


def main(window, event="nothing"):
    curses.mousemask(curses.BUTTON1_PRESSED | curses.BUTTON3_PRESSED | curses.BUTTON4_PRESSED)
    curses.mouseinterval(0)
    curses.curs_set(0)
    while True:
        window.erase()
        window.box()
        rows, columns = window.getmaxyx()
        window.addstr(1, 2, f"地図 Save {columns}x{rows}")
        window.addstr(2, 2, event)
        key = window.getch()
        if key == ord("x"):
            os._exit(3)
        if key == curses.KEY_MOUSE:
            try:
                _, x, y, _, state = curses.getmouse()
            except curses.error:  # A release, which it didn't ask for.
                continue
            names = {curses.BUTTON1_PRESSED: "left", curses.BUTTON3_PRESSED: "right"}
            names[curses.BUTTON4_PRESSED] = "wheel"
            if state in names:
                event = f"{names[state]} at {x},{y}"


curses.wrapper(main)
