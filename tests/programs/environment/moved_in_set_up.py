"""A test case whose ``setUp`` moves the home before the sandbox opens."""

import os
import tempfile
from pathlib import Path
from unittest import mock

from skyreach_testkit import Layout, SandboxTestCase


def built(sandbox):
    sandbox.assert_exit(sandbox.run(["sh", "-c", "echo $FORMAT"]), stdout="\n")


class Moved(SandboxTestCase):
    layout = Layout.from_build(built)

    def setUp(self):
        self.own = Path(tempfile.mkdtemp())
        patch = mock.patch.dict(os.environ, HOME=str(self.own), FORMAT="json")
        patch.start()
        self.addCleanup(patch.stop)
        super().setUp()

    def test_commands_can_write_there_and_the_checks_follow(self):
        with self.assertChanges(created=["~/.apprc"]) as changes:
            self.run_command(["sh", "-c", "echo x > ~/.apprc"], check=True)
        self.assertEqual(changes.created, [self.own / ".apprc"])
