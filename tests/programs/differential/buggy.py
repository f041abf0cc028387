"""A program with bugs that a helpful environment would hide. Its argument says which to show."""

import os
import sys
from pathlib import Path


def colour_when_piped():
    is_off = "NO_COLOR" in os.environ or os.environ.get("TERM") == "dumb"
    print("ok" if is_off else "\x1b[32mok\x1b[0m")


def mkdir_without_parents():
    Path.home().joinpath(".config/app").mkdir()


def broken_fallback():
    folder = Path(os.environ.get("XDG_CONFIG_HOME", "~/.config"))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "app").touch()


def never_asks_the_terminal():
    print("-" * int(os.environ["COLUMNS"]))


try:
    globals()[sys.argv[1]]()
except (OSError, KeyError) as error:
    sys.exit(type(error).__name__)
