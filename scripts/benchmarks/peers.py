"""Other tools against the same baselines, where they are installed."""

import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

from .cases import PYTHON_COMMAND, ByHand, write_layout
from .timing import compare, is_installed, medians, one_test, state

COMMANDS = {"Python command": PYTHON_COMMAND, "true": ["true"]}

# Fixtures exist only inside pytest, so there all sides are timed by pytest: set-up, call and teardown.
PYTEST_SUITE = """
import collections, json, pathlib, statistics, sys, pytest
from benchmarks.cases import commit_by_hand, write_layout
from benchmarks import cases

def with_tmp_path(tmp_path):
    write_layout(tmp_path)

def with_pytest_git(git_repo):
    write_layout(pathlib.Path(git_repo.workspace))
    commit_by_hand(pathlib.Path(git_repo.workspace), init=False)

for number in range(int(sys.argv[1])):
    for name in sys.argv[2:]:
        if name.startswith("with_"):
            globals()[f"test_{number}__{name}"] = globals()[name]
        else:
            label = f"Test{number}__{name}"
            globals()[label] = type(label, (getattr(cases, name),), {"test_command": None})

class Timer:
    totals = collections.Counter()
    def pytest_collection_modifyitems(self, items):
        items.sort(key=lambda item: int("".join(filter(str.isdigit, item.nodeid.split("::")[1]))))
    def pytest_runtest_logreport(self, report):
        self.totals[report.nodeid.split("::")[1]] += report.duration

if __name__ == "__main__":
    options = ["-q", "--basetemp=tmp", "-p", "no:cacheprovider"]
    assert pytest.main([__file__, *options], plugins=[Timer()]) == 0
    print(json.dumps({
        name: statistics.median(time for test, time in Timer.totals.items() if test.endswith("__" + name))
        for name in sys.argv[2:]
    }))
"""


def run(options: Namespace) -> None:
    """Other tools against the same baselines, where they are installed."""
    rounds = options.rounds
    for name, is_there, measure in (
        ("pytest", importlib.util.find_spec("pytest"), _under_pytest),
        ("scripttest", importlib.util.find_spec("scripttest"), _scripttest),
        ("bubblewrap", shutil.which("bwrap"), _bubblewrap),
    ):
        if not is_there:
            state(name, "not installed")
            continue
        with tempfile.TemporaryDirectory() as folder:
            measure(rounds, Path(folder))


def _under_pytest(rounds: int, folder: Path) -> None:
    rows = [
        ("An empty test under pytest", "Kit", "ByHand"),
        ("tmp_path: an empty test", "with_tmp_path", "ByHand"),
        ("A test with git under pytest", "KitWithGit", "ByHandWithGit"),
    ]
    if is_installed("pytest_git"):
        rows.append(("pytest-git: a test with git", "with_pytest_git", "ByHandWithGit"))
    suite = folder / "test_peers.py"
    suite.write_text(f"import sys; sys.path.append({str(Path(__file__).parents[1])!r})" + PYTEST_SUITE)
    names = sorted({name for _, *pair in rows for name in pair})
    printed = subprocess.check_output([sys.executable, suite, str(rounds), *names], cwd=folder)
    times = json.loads(printed.splitlines()[-1])
    for label, name, baseline in rows:
        compare(f"{label}, against by hand", times[name], times[baseline])


def _scripttest(rounds: int, folder: Path) -> None:
    from scripttest import TestFileEnvironment

    def empty_test() -> TestFileEnvironment:
        environment = TestFileEnvironment(str(folder / "scratch"))  # This clears the last test's files.
        write_layout(folder / "scratch")
        return environment

    compare(
        "scripttest: an empty test, against by hand",
        *medians(rounds, empty_test, one_test(ByHand, "test_empty")),
    )
    environment = empty_test()
    for label, command in COMMANDS.items():
        bare = partial(subprocess.run, command, capture_output=True)
        compare(
            f"scripttest: one more {label}, against by hand",
            *medians(rounds, partial(environment.run, *command), bare),
        )


def _bubblewrap(rounds: int, folder: Path) -> None:
    wrapper = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--bind", str(folder), str(folder)]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode:
        state("bubblewrap", "installed, but it can't start here")
        return
    for label, command in COMMANDS.items():
        works = [
            partial(subprocess.run, words, capture_output=True) for words in (wrapper + command, command)
        ]
        compare(f"bubblewrap: one more {label}, against by hand", *medians(rounds, *works))


MEASURES = {"peers": run}
