import json
import os
import sys
from pathlib import Path

from skyreach_testkit import Layout, SandboxTestCase


def build(box):
    Path(__file__).with_name(f"built-{os.getpid()}").touch()
    here = box.path / "sub" / "a"
    box.write("paths.json", [str(here), here.as_posix(), here.as_uri()])
    box.write("plain", str(here))
    box.write("locked", "x", mode=0o444)
    box.run([sys.executable, "-c", "pass"])


class T(SandboxTestCase):
    layout = Layout.from_build(build)

    def test_copy(self):
        repo = self.sandbox.path
        here = repo / "sub" / "a"
        assert json.loads((repo / "paths.json").read_bytes()) == [str(here), here.as_posix(), here.as_uri()]
        assert (repo / "plain").read_text() == str(here)
        assert not (repo / "locked").stat().st_mode & 0o200

    def test_placeholder(self):
        self.assertSnapshot(str(self.sandbox.build_once(build) / "sub" / "a"))

    test_2 = test_3 = test_copy
