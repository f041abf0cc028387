"""Tests that take turns, each in a process and a project of its own, and so perhaps with another kit."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from .timing import compare, median_samples

CHECKOUT = Path(__file__).parents[2]
OTHER = "the other checkout"


@dataclass(frozen=True)
class Side:
    """One test of ``project/``, named as for pytest if that is to run it, and else as for unittest."""

    test: str
    size: int = 0  # The test reads this as ``turns.SIZE``.
    checkout: Path = CHECKOUT
    has_snapshots: bool = False
    plugins: tuple[str, ...] = ()  # pytest loads no others.


@dataclass(frozen=True)
class Project:
    path: Path
    env: dict[str, str]

    def run_python(self, *args: str, **variables: str) -> None:
        env = {**self.env, **variables}
        done = subprocess.run([sys.executable, *args], cwd=self.path, env=env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"python {' '.join(args)} failed:\n{done.stdout}{done.stderr}")


@contextlib.contextmanager
def new_project(checkout: Path = CHECKOUT) -> Iterator[Project]:
    """A copy of ``project/`` with the default base, and a copy of the kit, which the first round compiles."""
    with tempfile.TemporaryDirectory() as folder:
        path, site = Path(folder, "app"), Path(folder, "site")
        no_bytecode = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(__file__).with_name("project"), path, ignore=no_bytecode)
        shutil.copy(Path(__file__).with_name("timing.py"), path)
        (path / "pyproject.toml").touch()
        shutil.copytree(checkout / "skyreach_testkit", site / "skyreach_testkit")
        env = {**os.environ, "PYTHONPATH": str(site), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        del env["TEST_REPO_BASE"]
        yield Project(path, env)


def compare_sides(
    label: str,
    side: Side,
    baselines: Mapping[str, Side | None],
    options: Namespace,
    *,
    rounds: int,
    tests_per_turn: int = 1,
    clock: str = "cpu",
    targets: Mapping[str, float] | None = None,
) -> None:
    """Print a row for each baseline that isn't None. ``targets`` has the highest ratios that are wanted."""
    present = {name: baseline for name, baseline in baselines.items() if baseline}
    rounds = min(rounds, options.rounds)
    with contextlib.ExitStack() as stack:
        samplers = [
            stack.enter_context(_sampler(each, rounds + 1, tests_per_turn, clock))
            for each in (side, *present.values())
        ]
        own, *others = median_samples(rounds, *samplers)
    for name, other in zip(present, others, strict=True):
        compare(f"{label}, against {name}", own, other, (targets or {}).get(name))


def with_other_kit(side: Side, options: Namespace) -> Side | None:
    return replace(side, checkout=options.against) if options.against else None


@contextlib.contextmanager
def _sampler(side: Side, turns: int, tests_per_turn: int, clock: str) -> Iterator[Callable[[], float]]:
    """Yield a function that gives the side a turn, and returns the seconds that a test took on average."""
    if "::" in side.test:
        plugins = [word for plugin in side.plugins for word in ("-p", plugin)]
        args = ["-m", "pytest", "-q", "-p", "no:cacheprovider", *plugins, side.test]
    else:
        args = ["-c", "import sys, turns; turns.run_under_unittest(sys.argv[1])", side.test]
    with new_project(side.checkout) as project, tempfile.TemporaryFile("w+") as log:
        project.env["TURNS"] = f"{turns} {tests_per_turn} {clock} {side.size}"
        if side.has_snapshots:
            project.run_python(*args, SKYREACH_SNAPSHOTS="always")
        # Not the standard streams, since pytest takes those.
        ours, theirs = socket.socketpair()
        with theirs:
            env = {**project.env, "TURNS_SOCKET": str(theirs.fileno())}
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            runner = subprocess.Popen(
                [sys.executable, *args], cwd=project.path, env=env, pass_fds=[theirs.fileno()], **streams
            )

        def take_turn() -> float:
            with contextlib.suppress(ConnectionError):
                ours.sendall(b"\n")
                if answer := ours.recv(100):
                    return float(answer)
            runner.wait()
            log.seek(0)
            raise RuntimeError(f"{side.test} failed with the kit of {side.checkout}:\n{log.read()}")

        with runner, ours:
            yield take_turn
