"""Prepared state, shared builds, Go's cache and ignored folders."""

import os
import shutil
import subprocess
import sys
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

from skyreach_testkit import Layout, Sandbox

from .timing import compare, is_installed, medians, state

GO_PROGRAM = 'package main\n\nimport "fmt"\n\nfunc main() { fmt.Println("rope") }\n'
BUILDING_SUITE = """
from skyreach_testkit import SandboxTestCase

def build(sandbox):
    with open("builds.log", "a") as log:
        print(sandbox.path, file=log)

class Cases(SandboxTestCase):
    def use(self):
        self.build_once(build)
        self.run_command(["sleep", "0.2"], check=True)  # So that each worker gets some of the tests.

for number in range(16):
    setattr(Cases, f"test_{number}", Cases.use)
"""
RUNNERS = {
    "xdist": ["pytest", "-n", "4"],
    "unittest_parallel": ["unittest_parallel", "--level", "test", "-j", "4"],
}


def run(options: Namespace) -> None:
    """Prepared state, shared builds, Go's cache and ignored folders."""
    rounds = options.rounds
    _repository(min(rounds, 100))
    _builds_made()
    _ignored_files(min(rounds, 100))
    if shutil.which("go"):
        _go(min(rounds, 20))
    else:
        state("go", "not installed")


def _make_repository(sandbox: Sandbox) -> None:
    sandbox.git("init", "--quiet")
    for commit in range(20):
        for number in range(10):
            sandbox.write(f"folder{commit}/file{number}.txt", f"line {commit} {number}\n" * 20)
        sandbox.commit(f"Commit {commit}")
    sandbox.write("~/.apprc", "colour = no\n")


def _repository(rounds: int) -> None:
    layout = Layout.from_build(_make_repository)

    def in_the_kit() -> None:
        with Sandbox(layout=layout):
            pass

    with Sandbox() as original:
        _make_repository(original)

        def by_hand() -> None:
            with tempfile.TemporaryDirectory() as folder:
                shutil.copytree(original.path, f"{folder}/repo", symlinks=True)
                shutil.copytree(original.home, f"{folder}/home", symlinks=True)

        compare(
            "from_build of 20 commits and 200 files, against copytree", *medians(rounds, in_the_kit, by_hand)
        )


def _builds_made() -> None:
    for module, words in RUNNERS.items():
        if not is_installed(module):
            continue
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "test_cases.py").write_text(BUILDING_SUITE)
            subprocess.run([sys.executable, "-m", *words], cwd=folder, check=True, capture_output=True)
            count = len(Path(folder, "builds.log").read_text().splitlines())
        state(f"Builds made by 4 workers of {module}", str(count))


def _ignored_files(rounds: int) -> None:
    def check(sandbox: Sandbox) -> None:
        with sandbox.assert_changes(modified=["file0"], ignore=["node_modules/**"]):
            sandbox.write("file0", os.urandom(8))

    own_files = Layout({f"file{number}": "text\n" for number in range(10)})
    modules = {f"node_modules/package{number // 10}/file{number}.js": "code\n" for number in range(19_000)}
    with Sandbox(layout=own_files.merge(modules)) as large, Sandbox(layout=own_files) as small:
        times = medians(rounds, partial(check, large), partial(check, small))
    compare("assertChanges beside 19,000 ignored files, against none", *times)


def _go(rounds: int) -> None:
    words = ["go", "run", "main.go"]

    def in_the_kit() -> None:
        with Sandbox(layout=Layout({"main.go": GO_PROGRAM}), timeout=None) as sandbox:
            sandbox.run(words, check=True)

    def by_hand(cache: str) -> None:
        with tempfile.TemporaryDirectory() as repo:
            Path(repo, "main.go").write_text(GO_PROGRAM)
            subprocess.run(
                words, cwd=repo, env={**os.environ, "GOCACHE": cache}, check=True, capture_output=True
            )

    with tempfile.TemporaryDirectory() as cache:
        compare(
            "go run from the second test on, against by hand",
            *medians(rounds, in_the_kit, partial(by_hand, cache)),
        )


MEASURES = {"prepared": run}
