import curses


def main(window):
    window.box()
    window.addstr(1, 2, "地図 " + "=" * 20)
    log = window.derwin(3, 20, 2, 2)
    log.scrollok(True)
    log.idlok(True)
    window.refresh()
    while (key := window.getkey()) != "q":
        log.addstr(f"\n{key}")
        log.refresh()


curses.wrapper(main)
