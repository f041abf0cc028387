"""The same tests with the standard library alone."""

import os
import subprocess
import tempfile
import unittest
from functools import partial
from pathlib import Path

from inputs import FILES, TWENTY_CALLS
from turns import timed


class Plain(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.repo = Path(folder.name)
        self.run_command = partial(subprocess.run, cwd=self.repo, capture_output=True, text=True, check=True)

    def test_true(self) -> None:
        self.run_command(["true"])

    def test_stub(self) -> None:
        tool = self.repo / "tool"
        tool.write_text('#!/bin/sh\necho "$@" >> calls\necho clean\n')
        tool.chmod(0o755)
        env = {**os.environ, "PATH": f"{self.repo}:{os.environ['PATH']}"}
        self.assertEqual(self.run_command(TWENTY_CALLS, env=env).stdout, "clean\n" * 20)
        self.assertEqual((self.repo / "calls").read_text(), "status\n" * 20)

    def test_unchanged(self) -> None:
        (self.repo / "notes").mkdir()
        for name, text in FILES.items():
            (self.repo / name).write_text(text)
        self.git("init")
        self.git("add", ".")
        self.git("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "--message=Seed")
        with timed():
            before, after = (self.git("status", "--porcelain=v2", "--branch") for _ in range(2))
            self.assertEqual(before, after)

    def git(self, *args: str) -> str:
        return self.run_command(["git", *args], env={**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}).stdout
