import functools

from skyreach_testkit import SandboxTestCase

CRASH = ["sh", "-c", "exit 127"]


class Case(SandboxTestCase):
    def test_method(self):
        self.addCleanup(self.run_command, CRASH)  # warns

    def test_partial(self):
        self.addCleanup(functools.partial(self.sandbox.run, CRASH))  # warns

    def test_function(self):
        def cleanup():
            self.run_command(CRASH)  # warns

        self.addCleanup(cleanup)
