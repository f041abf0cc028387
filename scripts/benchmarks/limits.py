"""runaway programs and large inputs"""

import contextlib
import hashlib
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from skyreach_testkit import CommandTimeout, Sandbox, SandboxTestCase

from .timing import compare, medians, one_test, state

# In a process of its own, since the peak of memory can't be reset.
FLOOD = """
import resource, time
from skyreach_testkit import OutputLimitExceeded, Sandbox
with Sandbox() as sandbox:
    began = time.perf_counter()
    try:
        sandbox.run(["yes"])
    except OutputLimitExceeded as error:
        str(error)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        print(f"{time.perf_counter() - began:.2f} s, {peak:.0f} MB at the peak  (at most 2 s and 300 MB)")
"""
MISMATCH = """
import sys, time, unittest, uuid
from skyreach_testkit import SandboxTestCase

class Large(SandboxTestCase):
    def test_it(self):
        lines = [f"{n:08} {uuid.UUID(int=n)} walked at 2026-07-11T00:00:00Z\\n" for n in range(COUNT)]
        if sys.argv[1] == "store":
            return self.assertSnapshot("".join(lines))
        lines[::1000] = ["changed\\n"] * len(lines[::1000])
        text, began = "".join(lines), time.perf_counter()
        with self.assertRaises(AssertionError) as caught:
            self.assertSnapshot(text)
        print(time.perf_counter() - began, len(str(caught.exception)))

COUNT = int(sys.argv[2]) // 77
unittest.main(argv=["large"])
"""


def run(rounds: int) -> None:
    few = min(rounds, 5)
    with Sandbox() as sandbox:

        def stubborn() -> None:
            with contextlib.suppress(CommandTimeout):
                sandbox.run(["sh", "-c", "trap '' TERM; setsid sleep 60 & sleep 60"], timeout=0.2)

        state(
            "Ending a tree that ignores SIGTERM",
            f"{medians(few, stubborn)[0] - 0.2:.2f} s late  (at most 1 s)",
        )
        both_ways = partial(sandbox.run, ["cat"], input=b"x" * 50_000_000)
        state("50 MB in and out at once", f"{medians(few, both_ways)[0]:.2f} s")
    state("Refusing `yes`", subprocess.check_output([sys.executable, "-c", FLOOD], text=True).strip())

    (small, _), (large, size) = _mismatch(10**6), _mismatch(10**7)
    state("A 10 MB snapshot mismatch", f"{large:.2f} s, a message of {size:,.0f} characters  (at most 3 s)")
    compare("  against 1 MB", large, small)

    (small, _), (large, hashing) = _changes(1000, few), _changes(10_000, few)
    compare("assertChanges, 10,000 files: two hash passes", large, hashing, 2)
    compare("  against 1,000 files", large, small)


def _mismatch(size: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "large.py").write_text(MISMATCH)
        for step, mode in (("store", "always"), ("compare", "new")):
            command, env = (
                [sys.executable, "large.py", step, str(size)],
                {**os.environ, "SKYREACH_SNAPSHOTS": mode},
            )
            done = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True)
    return list(map(float, done.stdout.split()))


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
