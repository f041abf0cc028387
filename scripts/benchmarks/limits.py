"""Runaway programs and large inputs."""

import contextlib
import hashlib
import os
import re
import subprocess
import sys
import unittest
from argparse import Namespace
from functools import partial
from unittest import mock

from skyreach_testkit import CommandTimeout, Sandbox, SandboxTestCase

from .timing import Work, compare, medians, one_test, state

# In a process of its own, since the peak of memory can't be reset.
FLOOD = """
import pathlib, re, time
from skyreach_testkit import OutputLimitExceeded, Sandbox
with Sandbox() as sandbox:
    began = time.perf_counter()
    try:
        sandbox.run(["yes"])
    except OutputLimitExceeded as error:
        str(error)
        # getrusage() would give the parent's peak, if that is higher.
        status = pathlib.Path("/proc/self/status").read_text()
        peak = int(re.search("VmHWM:(.*)kB", status)[1]) * 1024 / 1e6
        print(f"{time.perf_counter() - began:.2f} s, {peak:.0f} MB at the peak")
"""


def run(options: Namespace) -> None:
    """Runaway programs and large inputs."""
    rounds = options.rounds
    few = min(rounds, 5)
    with Sandbox() as sandbox:

        def stubborn() -> None:
            with contextlib.suppress(CommandTimeout):
                sandbox.run(["sh", "-c", "trap '' TERM; setsid sleep 60 & sleep 60"], timeout=0.2)

        state(
            "Ending a tree that ignores SIGTERM",
            f"{medians(few, stubborn)[0] - 0.2:.2f} s late",
        )
        both_ways = partial(sandbox.run, ["cat"], input=b"x" * 50_000_000)
        state("50 MB in and out at once", f"{medians(few, both_ways)[0]:.2f} s")
    state(
        "Refusing the output of yes",
        subprocess.check_output([sys.executable, "-c", FLOOD], text=True).strip(),
    )

    small, _ = _changes(1000, few)
    large, hashing = _changes(10_000, few)
    compare("assertChanges over 10,000 files, against hashing twice", large, hashing)
    compare("assertChanges over 10,000 files, against a tenth", large, small)

    with Sandbox() as sandbox:
        small, large = medians(few, _repetitive(sandbox, 500), _repetitive(sandbox, 5000))
        compare("500 lines sought among 5,000 like ones, against a tenth", large, small)
        with mock.patch.dict(os.environ, SKYREACH_SNAPSHOTS="no"):
            small, large, huge = medians(few, *(_patterns(sandbox, count) for count in (100, 1000, 10_000)))
        compare("1,000 failing (re) lines, against a tenth", large, small)
        compare("10,000 failing (re) lines, against a tenth", huge, large)


def _failing(check: Work) -> Work:
    def run() -> None:
        re.purge()  # A test's first failure finds no pattern compiled.
        with unittest.TestCase().assertRaises(AssertionError):
            check()

    return run


def _repetitive(sandbox: Sandbox, count: int) -> Work:
    result = sandbox.run(["cat"], input="y\n" * count)
    return _failing(partial(sandbox.assert_exit, result, stdout=[..., *["y"] * (count // 10), "n", ...]))


def _patterns(sandbox: Sandbox, count: int) -> Work:
    lines = "".join(f"  line {number} \\w+ (re)\n" for number in range(count))
    return _failing(
        partial(sandbox.assert_transcript, sandbox.write(f"{count}.t", f"  $ seq {count}\n{lines}"))
    )


def _changes(count: int, rounds: int) -> list[float]:
    times: list[float] = []

    class Many(SandboxTestCase):
        def test_it(self) -> None:
            for number in range(count):
                self.sandbox.write(f"{number // 100}/{number}.txt", f"{number}\n" * 200)
            times.extend(medians(rounds, self.watch, lambda: (self.hash_all(), self.hash_all())))

        def watch(self) -> None:
            with self.assertChanges(modified=["0/0.txt"]), open(self.repo / "0/0.txt", "a") as file:
                file.write("more\n")

        def hash_all(self) -> None:
            for folder, _, names in os.walk(self.repo):
                for name in names:
                    with open(f"{folder}/{name}", "rb") as file:
                        hashlib.sha256(file.read()).digest()

    one_test(Many, "test_it")()
    return times


MEASURES = {"limits": run}
