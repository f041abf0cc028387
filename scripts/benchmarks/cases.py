"""The same tests written with the kit and by hand."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from skyreach_testkit import SandboxTestCase

PYTHON_COMMAND = [sys.executable, "-I", "-S", "-c", "pass"]


def write_layout(repo: Path) -> None:
    (repo / "sessions/rollovers").mkdir(parents=True)
    (repo / "data/session-logs/footprints").mkdir(parents=True)
    (repo / "data/meta.yaml").write_text("appliedSessions: []\nrolledSeasons: []\nhavens: []\n")
    (repo / "data/trails.yaml").write_text("trails: {}\n")


def commit_by_hand(repo: Path, *, init: bool = True) -> None:
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    for args in [["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Seed"]][not init :]:
        subprocess.run(["git", *args], cwd=repo, env=env, check=True, capture_output=True)


class Kit(SandboxTestCase):
    def test_empty(self) -> None:
        pass

    def test_command(self) -> None:
        self.run_command(PYTHON_COMMAND, check=True)


class KitWithGit(Kit):
    init_git = True


class ByHand(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.repo = Path(folder.name)
        write_layout(self.repo)

    def test_empty(self) -> None:
        pass

    def test_command(self) -> None:
        subprocess.run(PYTHON_COMMAND, cwd=self.repo, capture_output=True, check=True)


class ByHandWithGit(ByHand):
    def setUp(self) -> None:
        super().setUp()
        commit_by_hand(self.repo)
