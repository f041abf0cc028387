"""The kit with its default settings, against the hand-written equivalent without isolation."""

import subprocess
from argparse import Namespace
from functools import partial

from skyreach_testkit import SKYREACH_LAYOUT, Sandbox

from .cases import PYTHON_COMMAND, ByHand, ByHandWithGit, Kit, KitWithGit
from .timing import compare, medians, one_test


def run(options: Namespace) -> None:
    """The kit with its default settings, against the hand-written equivalent without isolation."""
    rounds = options.rounds
    for label, kit, by_hand, method in (
        ("An empty test", Kit, ByHand, "test_empty"),
        ("An empty test with init_git", KitWithGit, ByHandWithGit, "test_empty"),
        ("A test with init_git and a Python command", KitWithGit, ByHandWithGit, "test_command"),
    ):
        compare(
            f"{label}, against by hand", *medians(rounds, one_test(kit, method), one_test(by_hand, method))
        )

    with Sandbox(layout=SKYREACH_LAYOUT) as sandbox:
        for label, command in (("Python command", PYTHON_COMMAND), ("true", ["true"])):
            bare = partial(subprocess.run, command, cwd=sandbox.path, capture_output=True)
            times = medians(rounds, partial(sandbox.run, command), bare)
            compare(f"One more {label}, against by hand", *times)


MEASURES = {"speed": run}
