from skyreach_testkit import Layout, SandboxTestCase


class Case(SandboxTestCase):
    layout = Layout({})

    def test_timeout(self):
        process = self.spawn(["sh", "-c", "seq 1001 1002; cat"])
        process.expect("1002\n")
        process.expect("never", timeout=0)

    def test_exit(self):
        self.spawn(["true"]).expect("never")

    def test_run(self):
        self.run_command(["sleep", "100"], timeout=0)

    def test_check(self):
        self.run_command(["false"], check=True)

    def test_flood(self):
        self.run_command(["yes"], max_output=4)
