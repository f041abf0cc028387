import sys
from pathlib import Path

from skyreach_testkit import Isolation, SandboxTestCase

Path(__file__).with_name(".coverage-data").mkdir(exist_ok=True)


class Notes(SandboxTestCase):
    command_entry = (sys.executable, "-m", "notes")
    isolation = Isolation(allow_write=[".coverage-data"])

    def test_it(self):
        with self.assertChanges(home=True):
            self.assertExit(self.run_command(["word"]), stdout="yes\n", stderr="")
