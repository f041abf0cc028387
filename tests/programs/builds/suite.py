import os
import unittest  # noqa: F401
from pathlib import Path

from skyreach_testkit import SandboxTestCase


def tool(sandbox):
    with open(Path(__file__).with_name("builds.log"), "a") as log:
        print(sandbox.path, os.listdir(sandbox.path), file=log)
    sandbox.write("tool", "#!/bin/sh\necho built in $0")


class Case(SandboxTestCase):
    def run_tool(self):
        return self.run_command(entry=[self.build_once(tool) / "tool"], check=True)
