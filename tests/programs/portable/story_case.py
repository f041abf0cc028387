import os
import sys

from skyreach_testkit import SandboxTestCase, get_repo_root


class Story(SandboxTestCase):
    def test_passes(self):
        self.assertEqual(get_repo_root(), self.repo)
        self.assertTrue((self.repo / "data/meta.yaml").is_file())
        os.chdir(self.repo)

    def test_fails(self):
        self.assertExit(self.run_command([sys.executable, "-c", "print('said'); exit(4)"]))
