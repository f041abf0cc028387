"""A failed check's traceback ends in the test, under either runner."""

from tests.support import ScratchCase, needs_module

SUITE = """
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
"""
MISUSE = """
    from skyreach_testkit import Contains, Sandbox

    def test_glob():
        with Sandbox() as sandbox:
            sandbox.assert_changes(created=["../a"])

    def test_string():
        with Sandbox() as sandbox:
            sandbox.assert_unchanged(ignore="a")

    def test_predicate():
        Sandbox().assert_shape(["a"], [lambda text: text.isdigit])

    def test_empty():
        Contains()
"""


class Tracebacks(ScratchCase):
    def test_unittest(self):
        self.write("test_it.py", SUITE)
        printed = self.python("-m", "unittest").stderr
        self.assertIn("failures=4", printed)
        self.assertNotRegex(printed, r"skyreach_testkit/\S+\.py")

    @needs_module("pytest")
    def test_pytest(self):
        self.write("test_it.py", SUITE)
        self.write("test_misuse.py", MISUSE)
        printed = self.python("-m", "pytest").stdout
        self.assertIn("8 failed", printed)
        self.assertNotRegex(printed, r"skyreach_testkit/\S+\.py")
