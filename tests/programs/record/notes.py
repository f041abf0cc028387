from skyreach_testkit import Layout, SandboxTestCase


class Notes(SandboxTestCase):
    layout = Layout()

    def test_add(self):
        self.run_command(["sleep", "0.02"])
        self.run_command(["sh", "-c", "cat; echo err >&2; exit 4"], input="in")
        self.fail("wrong total")
