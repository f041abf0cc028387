#!/usr/bin/env python3
"""Measure the kit against work by hand, other tools and another checkout. The sides of a row take turns."""

import argparse
import importlib
import os
import platform
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
# Each section is a module of benchmarks/. Its MEASURES has a function for each name that can be chosen.
SECTIONS = ("targets", "features", "programs", "prepared", "speed", "peers", "terminal", "limits", "scale")


def main() -> None:
    sys.path.insert(0, str(CHECKOUT))
    sections = {name: importlib.import_module(f"benchmarks.{name}").MEASURES for name in SECTIONS}
    choices = dict(sections)
    for measures in sections.values():
        choices.update({name: {name: measure} for name, measure in measures.items()})
    options = parse_arguments(sections, choices)

    describe_machine()
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        del os.environ[name]  # From a hook, these would aim the hand-written git at the real repository.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.update(KEEP_TEST_REPOS="", SKYREACH_ISOLATION="", SKYREACH_SNAPSHOTS="no")
    os.environ.update(PYTHONPATH=str(CHECKOUT))
    system_tmp = tempfile.gettempdir()
    for choice in options.names or SECTIONS:
        for name, measure in choices[choice].items():
            # The kit and the baselines all work in this folder, and so on the same file system.
            with tempfile.TemporaryDirectory(prefix="bench", dir=system_tmp) as scratch:
                os.mkdir(f"{scratch}/tmp")
                tempfile.tempdir = f"{scratch}/tmp"
                os.environ.update(TEST_REPO_BASE=f"{scratch}/base", TMPDIR=tempfile.tempdir)
                print(f"\n{name}: {measure.__doc__}", flush=True)
                measure(options)


def parse_arguments(sections: dict[str, dict], choices: dict[str, dict]) -> argparse.Namespace:
    listing = []
    for section, measures in sections.items():
        if section not in measures:
            listing.append(f"  {section:14}All of these:")
        indent = "  " if section in measures else "    "
        listing += [f"{indent + name:16}{measure.__doc__}" for name, measure in measures.items()]
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="names:\n" + "\n".join(listing),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="what to measure (default: all)")
    parser.add_argument(
        "--against",
        type=Path,
        metavar="CHECKOUT",
        help="also compare with the kit in this folder; the targets for that are set against version 0.4",
    )
    parser.add_argument("--rounds", type=int, default=500, help="most samples for a median (default: 500)")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.names if name not in choices]:
        parser.error(f"nothing is named {unknown[0]!r}: choose from {', '.join(choices)}")
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if options.against and not (options.against / "skyreach_testkit/__init__.py").is_file():
        parser.error(f"--against needs a checkout of the kit, and {options.against} has no skyreach_testkit/")
    return options


def describe_machine() -> None:
    from skyreach_testkit.isolation.landlock import usable_abi

    print(f"Python {platform.python_version()}, Linux {platform.release()}, {os.cpu_count()} cores, ", end="")
    print(f"Landlock ABI {usable_abi()}" if usable_abi() else "NO ISOLATION")


if __name__ == "__main__":
    main()
