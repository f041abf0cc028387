#!/usr/bin/env python3
"""Measure the kit against doing the same by hand. Each comparison is interleaved within one run."""

import argparse
import importlib
import os
import platform
import sys
import tempfile
from pathlib import Path

SECTIONS = (
    "programs",
    "prepared",
    "cost",
    "speed",
    "fixture",
    "terminal",
    "transcripts",
    "peers",
    "limits",
    "scale",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)"
    )
    parser.add_argument("--rounds", type=int, default=500, help="samples for each median (default: 500)")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section is named {unknown.pop()!r}: choose from {', '.join(SECTIONS)}")
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")

    checkout = str(Path(__file__).resolve().parents[1])
    sys.path.insert(0, checkout)
    from skyreach_testkit.isolation.landlock import usable_abi

    print(f"Python {platform.python_version()}, Linux {platform.release()}, {os.cpu_count()} cores, ", end="")
    print(f"Landlock ABI {usable_abi()}" if usable_abi() else "NO ISOLATION")
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        del os.environ[name]  # From a hook, these would aim the hand-written git at the real repository.
    os.environ.update(PYTHONPATH=checkout, KEEP_TEST_REPOS="", SKYREACH_ISOLATION="", SKYREACH_SNAPSHOTS="no")
    system_tmp = tempfile.gettempdir()
    for name in options.sections or SECTIONS:
        # The kit and the baselines all work in this folder, and so on the same file system.
        with tempfile.TemporaryDirectory(prefix="bench", dir=system_tmp) as scratch:
            os.mkdir(f"{scratch}/tmp")
            tempfile.tempdir = f"{scratch}/tmp"
            os.environ.update(TEST_REPO_BASE=f"{scratch}/base", TMPDIR=tempfile.tempdir)
            section = importlib.import_module(f"benchmarks.{name}")
            print(f"\n{name}: {section.__doc__}", flush=True)
            section.run(options.rounds)


if __name__ == "__main__":
    main()
