from skyreach_testkit import SandboxTestCase


class It(SandboxTestCase):
    strict_sandbox = True

    def test_result(self):
        self.assertSnapshot(self.run_command(["sh", "-c", "exit 127"]))

    def test_stdout(self):
        self.assertSnapshot(self.run_command(["sh", "-c", "exit 127"]).stdout)
