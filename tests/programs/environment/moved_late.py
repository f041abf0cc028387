"""A test case whose ``setUp`` moves folders once the sandbox is open. Each test must pass."""

import os
import tempfile
from pathlib import Path
from unittest import mock

from skyreach_testkit import Layout, SandboxTestCase


class Moved(SandboxTestCase):
    layout = Layout()
    init_git = True
    command_entry = ("sh", "-c")

    def move(self, name, folder=None):
        folder = folder or tempfile.mkdtemp()
        patch = mock.patch.dict(os.environ, {name: str(folder)})
        patch.start()
        self.addCleanup(patch.stop)
        return Path(folder)

    def test_commands_can_write_to_the_home_even_after_an_earlier_one(self):
        self.run_command(["true"], check=True)
        home = self.move("HOME")
        with self.assertChanges(created=["~/.apprc"]):
            self.run_command(["touch ~/.apprc"], check=True)
        self.assertEqual(os.listdir(home), [".apprc"])

    def test_an_xdg_folder_is_watched(self):
        self.move("XDG_CONFIG_HOME")
        with self.assertRaisesRegex(AssertionError, r"created ~/\.config/app"), self.assertUnchanged():
            self.run_command(["touch $XDG_CONFIG_HOME/app"], check=True)

    def test_tmp_follows_but_not_into_the_sandbox(self):
        private = self.sandbox.tmp
        self.move("TMPDIR", private / "sub")
        self.assertEqual(self.sandbox.tmp, private)
        self.assertEqual(self.move("TMPDIR"), self.sandbox.tmp)

    def test_the_sandboxs_git_has_the_configuration_that_commands_have(self):
        self.move("HOME")
        config = self.move("XDG_CONFIG_HOME") / "git/config"
        self.run_command(["git config --global alias.co checkout"], check=True)
        config.parent.mkdir()
        config.write_text("[alias]\nst = status\n")
        self.assertEqual(self.sandbox.git("config", "alias.co"), "checkout\n")
        self.assertEqual(self.sandbox.git("config", "alias.st"), "status\n")
