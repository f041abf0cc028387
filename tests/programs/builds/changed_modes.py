import os

from tests.programs.builds.suite import Case, tool


def outer(sandbox):
    sandbox.write("bin/run", f"#!/bin/sh\nexec {sandbox.build_once(tool)}/tool")


class Modes(Case):
    def test_a(self):
        inner, path = self.build_once(tool), self.build_once(outer)
        self.run_command(["chmod", "a-x", inner / "tool", path / "bin/run", path / "bin", path], check=True)
        self.assertFalse(os.access(self.build_once(tool) / "tool", os.X_OK))

    def test_b(self):
        path = self.build_once(outer)
        self.run_command([path / "bin/run"], check=True)
        self.assertEqual([each.stat().st_mode & 0o777 for each in (path, path / "bin")], [0o755] * 2)
