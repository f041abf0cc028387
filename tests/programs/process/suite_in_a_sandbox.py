import os

from skyreach_testkit import CommandTimeout, SandboxTestCase

BACKGROUND = ...


class Inner(SandboxTestCase):
    init_git = True

    def test_passes(self):
        self.stub("tool").on(stdout="stubbed")
        self.assertExit(self.run_command(["sh", "-c", "tool > a; cat a"]), stdout="stubbed")
        self.sandbox.commit()
        self.assertExit(self.run_command(["touch", os.getcwd() + "/outer-repo"]), 1)
        with self.assertRaises(CommandTimeout):
            self.run_command(["sleep", "100"], timeout=0.05)

    def test_then_is_cut_short(self):
        self.run_command(["sh", "-c", BACKGROUND])
        print(self.repo, end="", flush=True)
        os._exit(0)
