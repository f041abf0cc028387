"""How git differs between the systems."""

import sys

# Git for Windows translates this name too, and git's manual gives it for every system.
NULL_DEVICE = "/dev/null"

# Whether the index holds the numbers that os.lstat gives. Git for Windows has its own idea of most of them.
INDEX_HOLDS_LSTAT = sys.platform != "win32"

# The installer of Git for Windows turns this on for the machine, and a checkout would then change the files.
REPOSITORY_CONFIG = "[core]\n\tautocrlf = false\n" if sys.platform == "win32" else ""
