"""Thin layers over the operating system and the interpreter. Start with ``writing.py``."""

import sys

# All of the kit but the resolver stands on this folder, so this is where it stops.
if sys.platform == "win32":
    raise ImportError(
        "skyreach_testkit can't run tests on Windows: use WSL (https://learn.microsoft.com/windows/wsl/). "
        "Only get_repo_root and get_repo_path work here"
    )
