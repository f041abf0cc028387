"""What the sides of a row have in common."""

import os
import sys

MENU = [sys.executable, os.path.join(os.path.dirname(__file__), "menu.py")]
TWENTY_CALLS = ["sh", "-ec", "for number in $(seq 20); do tool status; done"]
WORDS = ("rope", "map", "lamp")
FILES = {f"notes/{number}.txt": f"note {number}\n" for number in range(10)}


def report(lines: int) -> str:
    return "".join(f"{number:8} walked from the forest to the hills\n" for number in range(lines))
