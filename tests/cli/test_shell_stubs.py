"""In ``shell``, a name that the test stubbed never reaches the real program by accident."""

import os
import subprocess

from tests.cli.harness import KeptCase


class StubbedNames(KeptCase):
    def setUp(self):
        super().setUp()
        self.mark = self.scratch / "the real one ran"
        self.real = self.write(self.scratch / "bin/gh", f"#!/bin/sh\ntouch '{self.mark}'\n")
        os.environ["SKYREACH_ISOLATION"] = "off"  # So that the real one can leave its mark.
        os.environ["PATH"] = f"{self.real.parent}:{os.environ['PATH']}"

    def shell(self, *command):
        return self.run_kit("shell", "--", *command)

    def test_the_line_that_show_gives_refuses_and_names_the_real_program(self):
        for command in (["gh", "pr", "merge"], ["sh", "-c", "gh pr merge"]):
            with self.subTest(command):
                with self.failing() as sandbox:
                    sandbox.stub("gh").on()
                    sandbox.run(command, check=True)
                *_, heading, line = self.run_kit("show").stdout.splitlines()
                self.assertIn("refuse to run: gh", heading)
                done = subprocess.run(
                    line, shell=True, env=self.environment(), capture_output=True, text=True
                )
                self.assertEqual(done.returncode, 127)
                self.assertIn(f"To run the real program, give its path: {self.real}", done.stderr)
                self.assertFalse(self.mark.exists())
        self.assertEqual(self.shell(self.real).returncode, 0)
        self.assertTrue(self.mark.exists())

    def test_so_does_a_stub_that_was_made_after_the_last_command(self):
        with self.failing() as sandbox:
            sandbox.run(["true"], check=True)
            sandbox.stub("gh")
            sandbox.stub("it's $(odd)")
        self.assertIn("gh was a stub", self.shell("gh").stderr)
        self.assertIn("it's $(odd) was a stub", self.shell("it's $(odd)").stderr)
        self.assertFalse(self.mark.exists())
