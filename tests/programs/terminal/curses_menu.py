import curses


def choose(window, items=("forest", "hills", "swamp"), chosen=0):
    curses.init_pair(1, curses.COLOR_YELLOW, curses.COLOR_BLUE)
    window.bkgd(" ", curses.color_pair(1))
    window.addstr(0, 0, "[go]", curses.A_BOLD | curses.A_UNDERLINE)
    while True:
        for row, item in enumerate(items):
            window.addstr(row + 1, 12, item, curses.A_REVERSE if row == chosen else 0)
        if window.getkey() not in ("j", "KEY_DOWN"):
            return items[chosen]
        chosen += 1


print("chose", curses.wrapper(choose))
