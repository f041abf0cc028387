import sys
from pathlib import Path

from skyreach_testkit import Layout, SandboxTestCase

PATHS = """
import json, os, pathlib, tempfile
here = pathlib.Path.cwd() / "my dir" / "a.txt"
print(here, "and", here.as_posix())
print(json.dumps([str(here), str(pathlib.Path.home() / "b") + chr(10)]), repr(str(here)))
print(here.as_uri(), os.path.join(tempfile.gettempdir(), "c"))
"""
FILES = """
open("text", "w").write("one\\n\\ntwo\\n")
open("table.csv", "wb").write(b"a,b" + ENDING)
"""


class T(SandboxTestCase):
    modes = {"tool": 0o755, "not.cmd": 0o644}
    layout = Layout({"run": "#!/x\n", "tool": "", "not.cmd": "#!/x\n"}, modes=modes)

    def test_paths(self):
        self.assertSnapshot(self.sandbox.run([sys.executable, "-c", PATHS]))

    def test_home(self):
        self.sandbox.write("~/.config/app/rc", "x\n")
        self.sandbox.run([sys.executable, "-c", "pass"])
        self.assertSnapshot(Path("~"))

    def test_data(self):
        self.sandbox.redact(self.sandbox.path / "own" / "x", "[OWN]")
        self.assertSnapshot([Path("a/b"), str(self.sandbox.path / "own" / "x"), str(Path(__file__)), "a\\b"])

    def test_folder(self):
        self.sandbox.run([sys.executable, "-c", FILES.replace("ENDING", repr(b"\r\n"))])
        self.assertSnapshot(self.sandbox.path)
