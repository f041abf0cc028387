from skyreach_testkit import Sandbox
from tests.programs.builds.suite import Case, tool


def other(sandbox):
    sandbox.write("file", "")


def unused(sandbox):
    sandbox.write("file", "")


class Later(Case):
    @classmethod
    def setUpClass(cls):
        with Sandbox() as sandbox:
            _, cls.tool, cls.other = map(sandbox.build_once, (unused, tool, other))

    def test_it(self):
        self.assertSnapshot(self.run_command(["echo", self.tool, self.other]).stdout)
        self.fail()
