"""the import, and a test with one `true`, against no kit and against version 0.2"""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .timing import Work, compare, medians, state

CHECKOUT = Path(__file__).parents[2]
VERSION_0_2 = "360f363"
# Each side is a process that runs one test for each line that it reads, so that the sides can take turns.
KIT_TEST = """
from skyreach_testkit import Layout, SandboxTestCase

class Case(SandboxTestCase):
    layout = Layout()

    def test_it(self):
        self.run_command(["true"], check=True)
"""
TEST_BY_HAND = """
import subprocess, tempfile, unittest

class Case(unittest.TestCase):
    def test_it(self):
        with tempfile.TemporaryDirectory() as repo:
            subprocess.run(["true"], cwd=repo, capture_output=True, check=True)
"""
LOOP = """
import sys, unittest
for _ in sys.stdin:
    print(Case("test_it").run(unittest.TestResult()).wasSuccessful(), flush=True)
"""


def run(rounds: int) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as folder:
        sides = {"by hand": "", "version 0.2": f"{folder}/released"}
        if not _extract(VERSION_0_2, sides["version 0.2"]):
            state("Version 0.2", "not in this checkout's history")
            del sides["version 0.2"]
        paths = [str(CHECKOUT), *sides.values()]
        with contextlib.ExitStack() as stack:
            tests = [stack.enter_context(_test_runner(path, folder)) for path in paths]
            own, *others = medians(rounds, *tests)
        for name, other in zip(sides, others, strict=True):
            compare(f"A test with one true; {name}", own, other)
        own, *others = medians(min(rounds, 100), *(partial(_start, path, folder) for path in paths))
        for name, other in zip(sides, others, strict=True):
            compare(f"Starting Python with its imports; {name}", own, other)


def _extract(commit: str, folder: str) -> bool:
    """Put the package as it was at that commit into a new folder. Return whether git has the commit."""
    archive = subprocess.run(
        ["git", "archive", commit, "skyreach_testkit"], cwd=CHECKOUT, capture_output=True
    )
    if archive.returncode == 0:
        os.mkdir(folder)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return archive.returncode == 0


def _start(kit_path: str, folder: str) -> None:
    code = KIT_TEST if kit_path else TEST_BY_HAND
    subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env={**os.environ, "PYTHONPATH": kit_path}, check=True
    )


@contextlib.contextmanager
def _test_runner(kit_path: str, folder: str) -> Iterator[Work]:
    """Yield a function that runs one test with the kit at that path, or without one if the path is empty."""
    words = [sys.executable, "-c", (KIT_TEST if kit_path else TEST_BY_HAND) + LOOP]
    env = {**os.environ, "PYTHONPATH": kit_path}
    with subprocess.Popen(
        words, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as runner:

        def run_one() -> None:
            runner.stdin.write(b"\n")
            runner.stdin.flush()
            if runner.stdout.readline() != b"True\n":
                raise RuntimeError(f"the test failed with the kit at {kit_path!r}")

        yield run_one
