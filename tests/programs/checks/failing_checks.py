from skyreach_testkit import Contains, SandboxTestCase


class Checks(SandboxTestCase):
    def test_exit(self):
        self.assertExit(self.run_command(["echo", "a"]), stdout=[Contains("b")])

    def test_shape(self):
        self.assertShape({"a": 1}, {})

    def test_changes(self):
        with self.assertChanges(created=["a"]):
            pass

    def test_unchanged(self):
        with self.assertUnchanged():
            self.sandbox.write("a", "")
