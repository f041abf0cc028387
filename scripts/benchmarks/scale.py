"""10,000 tests, 10,000 kept sandboxes, and eight workers beside ``clean``."""

import contextlib
import gc
import io
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from argparse import Namespace
from functools import partial
from pathlib import Path
from unittest import mock

from skyreach_testkit import SandboxTestCase

from .cases import Kit
from .timing import compare, medians, one_test, seconds, state

KIT = [sys.executable, "-m", "skyreach_testkit"]
WORKER = """
import sys
from skyreach_testkit import SKYREACH_LAYOUT, Sandbox
for _ in range(int(sys.argv[1])):
    with Sandbox("same title", layout=SKYREACH_LAYOUT, init_git=True) as sandbox:
        print(sandbox.path, flush=True)
        sandbox.run(["cat", "data/meta.yaml"], check=True)
"""


class Busy(SandboxTestCase):
    init_git = True

    def test_it(self) -> None:
        self.run_command(["true"], check=True)


def run(options: Namespace) -> None:
    """10,000 tests, 10,000 kept sandboxes, and eight workers beside clean."""
    rounds = options.rounds
    _many_tests()
    _many_kept(rounds)
    _workers_beside_clean()
    _killed_runs()


def _leftovers() -> str:
    base = Path(os.environ["TEST_REPO_BASE"])
    return (
        f"{len(list(base.glob('*/*-[0-9]*')))} in the base, {len(os.listdir(tempfile.gettempdir()))} in temp"
    )


def _usage() -> tuple[int, int, int]:
    gc.collect()
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return len(os.listdir("/proc/self/fd")), threading.active_count(), resident // 1000


def _many_tests() -> None:
    test = one_test(Busy, "test_it")

    def thousand() -> None:
        for _ in range(1000):
            test()

    thousand()
    first, before = seconds(thousand), _usage()
    total = sum(seconds(thousand) for _ in range(10))
    files, threads, memory = (now - then for now, then in zip(_usage(), before, strict=True))
    # A run of 1,000 on each side, so that a drift in the machine's speed cancels out.
    compare("10,000 tests with git and a command, against a tenth", total, (first + seconds(thousand)) / 2)
    state("Growth over 10,000 tests", f"{files:+} open files, {threads:+} threads, {memory:+} kB")
    state("Left behind by them", _leftovers())


def _fill(base: str, count: int) -> None:
    settings = {"TEST_REPO_BASE": base, "KEEP_TEST_REPOS": "1"}
    with mock.patch.dict(os.environ, settings), contextlib.redirect_stderr(io.StringIO()):
        for _ in range(count):
            one_test(Kit, "test_empty")()


def _many_kept(rounds: int) -> None:
    def test_in(base: str) -> None:
        os.environ["TEST_REPO_BASE"] = base
        one_test(Kit, "test_empty")()

    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ):
        empty, small, large = (f"{folder}/{name}" for name in ("empty", "small", "large"))
        _fill(small, 1000)
        _fill(large, 10_000)
        times = medians(rounds, partial(test_in, large), partial(test_in, empty))
        compare("A test beside 10,000 kept sandboxes, against none", *times)
        for command in ("list", "clean"):
            run = partial(subprocess.run, stdout=subprocess.DEVNULL, check=True)
            times = [seconds(partial(run, [*KIT, command, "--base", base])) for base in (large, small)]
            compare(f"{command} of 10,000 kept sandboxes, against a tenth", *times)


def _start_worker(tests: int) -> "subprocess.Popen[str]":
    return subprocess.Popen([sys.executable, "-c", WORKER, str(tests)], stdout=subprocess.PIPE, text=True)


def _workers_beside_clean() -> None:
    workers = [_start_worker(250) for _ in range(8)]
    statuses = []
    while any(worker.poll() is None for worker in workers):
        statuses.append(subprocess.run([*KIT, "clean"], stdout=subprocess.DEVNULL).returncode)
    paths = [line for worker in workers for line in worker.communicate()[0].splitlines()]
    failed = sum(worker.returncode != 0 for worker in workers) + sum(map(bool, statuses))
    state(
        f"8 workers, and clean {len(statuses)} times",
        f"{len(set(paths)):,} paths for {len(paths):,} tests, {failed} failures",
    )


def _killed_runs() -> None:
    moments = random.Random(0)
    for _ in range(50):
        with _start_worker(10_000) as worker:
            assert worker.stdout is not None
            worker.stdout.readline()
            time.sleep(moments.uniform(0, 0.05))
            worker.kill()
    subprocess.run([*KIT, "clean"], stdout=subprocess.DEVNULL, check=True)
    state("After 50 runs killed at random, and clean", _leftovers())


MEASURES = {"scale": run}
