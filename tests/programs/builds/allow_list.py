from skyreach_testkit import Isolation
from tests.programs.builds.suite import Case, tool


def outer(sandbox):
    sandbox.write("run", f"#!/bin/sh\nexec {sandbox.build_once(tool)}/tool")


class Closed(Case):
    isolation = Isolation(deny_read=["/"])

    def test_a(self):
        self.run_command(["true"])
        Closed.path = self.build_once(outer)
        self.assertSnapshot(self.run_command(["sh", "-c", '"$0/run"; echo $0', self.path]).stdout)
        for script in ('echo >> "$0/run"', 'touch "$0/new"', 'rm "$0/run"'):
            self.assertIn("Permission denied", self.run_command(["sh", "-c", script, self.path]).stderr)

    def test_b_has_only_the_path(self):
        self.run_command([self.path / "run"], check=True)
