"""the kit with its default settings, against the hand-written equivalent without isolation"""

import subprocess
import sys
from functools import partial

from skyreach_testkit import SKYREACH_LAYOUT, Sandbox

from .cases import PYTHON_COMMAND, ByHand, ByHandWithGit, Kit, KitWithGit
from .timing import compare, medians, one_test


def run(rounds: int) -> None:
    for label, kit, by_hand, method in (
        ("Empty test", Kit, ByHand, "test_empty"),
        ("Empty test with init_git", KitWithGit, ByHandWithGit, "test_empty"),
        ("Whole test: git and one Python command", KitWithGit, ByHandWithGit, "test_command"),
    ):
        compare(label, *medians(rounds, one_test(kit, method), one_test(by_hand, method)))

    with Sandbox(layout=SKYREACH_LAYOUT) as sandbox:
        for label, command in (("python -I -S -c pass", PYTHON_COMMAND), ("true", ["true"])):
            bare = partial(subprocess.run, command, cwd=sandbox.path, capture_output=True)
            compare(f"One more command: {label}", *medians(rounds, partial(sandbox.run, command), bare))

        stub = sandbox.stub("tool").on(stdout="stubbed\n")
        calls = [[stub.path], [sys.executable, "-I", "-S", "-c", "pass"]]
        times = medians(
            rounds, *(partial(subprocess.run, call, capture_output=True, check=True) for call in calls)
        )
        compare("A stubbed call, against a bare python -I -S", *times)
