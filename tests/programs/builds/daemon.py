import subprocess
import sys
from pathlib import Path

from skyreach_testkit import Sandbox
from tests.programs.builds.suite import Case


def daemon(sandbox):
    sandbox.run(["sh", "-c", "sleep 100 & echo $! > pid"])


class Daemon(Case):
    def test_it(self):
        with Sandbox() as own:
            path = own.build_once(daemon)
        stat = Path(f"/proc/{int((path / 'pid').read_text())}/stat")
        self.assertTrue(not stat.exists() or ") Z " in stat.read_text())
        subprocess.run([sys.executable, "-m", "skyreach_testkit", "clean"])
        self.assertTrue((path / "pid").exists())
