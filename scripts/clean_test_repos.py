#!/usr/bin/env python3
"""Remove kept sandboxes. The same as ``python -m skyreach_testkit clean``, with nothing installed."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    from skyreach_testkit.cli import main

    sys.exit(main(["clean", *sys.argv[1:]]))
