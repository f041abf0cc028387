import sys

from skyreach_testkit import SandboxTestCase


class Theirs(SandboxTestCase):
    init_git = True

    def test_it(self):
        self.stub("tool").on(stdout="stubbed\n")
        self.set_clock("2026-07-11T00:00:00Z")
        self.assertExit(self.run_command(["tool"]), stdout="stubbed\n")
        self.assertExit(
            self.run_command([sys.executable, "-c", "import time; print(time.time())"]),
            stdout="1783728000.0\n",
        )
