"""One set of snapshots serves every system."""

import unittest

from skyreach_testkit.snapshots.names import SnapshotNames
from skyreach_testkit.system.windows_paths import respell
from tests.portable.support import not_on_windows
from tests.support import UnmeasuredCase, program

SUITE = program("portable/snapshots.py")
STORED = {
    "paths": (
        "command",
        r"""exit code: 0
[stdout]
  [REPO]/my dir/a.txt and [REPO]/my dir/a.txt
  ["[REPO]/my dir/a.txt", "[HOME]/b\n"] '[REPO]/my dir/a.txt'
  file://[REPO]/my%20dir/a.txt [TMP]/c
[stderr]""",
    ),
    "home": ("folder", ".config/\n.config/app/\n.config/app/rc\n  x"),
    "data": ("data", '[\n  "a/b",\n  "[OWN]",\n  "[PROJECT]/test_it.py",\n  "a\\\\b"\n]'),
    "folder": (
        "folder",
        "not.cmd\n  #!/x\nrun (executable)\n  #!/x\ntable.csv\n  a,b\\u{d}\ntext\n  one\n\n  two\n"
        "tool (executable)",
    ),
}


class OneSet(UnmeasuredCase):
    def setUp(self):
        super().setUp()
        self.write("test_it.py", SUITE)
        self.files = {}
        for name, (kind, body) in STORED.items():
            header = f"# skyreach_testkit snapshot, format 1\n# test: T.test_{name}\n# kind: {kind}\n---\n"
            path = self.write(f"snapshots/test_it/T.test_{name}.snap", f"{header}{body}\n--- end\n")
            self.files[name] = path

    def suite(self, status, *args, **env):
        done = self.python("-m", "unittest", *args, env=env)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def test_those_from_linux_pass_even_when_checked_out_with_crlf(self):
        for path in self.files.values():
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
        self.suite(0)

    def test_a_carriage_return_that_is_stored_must_be_written(self):
        self.write("test_it.py", SUITE.replace(r'b"\r\n"', r'b"\n"'))
        self.assertIn("differs", self.suite(1, "-k", "folder"))

    def test_an_update_writes_what_linux_would(self):
        before = {path: path.read_bytes() for path in self.files.values()}
        self.files["paths"].unlink()
        self.files["folder"].write_bytes(before[self.files["folder"]].replace(b"two", b"old"))
        self.suite(0, SKYREACH_SNAPSHOTS="always")
        self.assertEqual({path: path.read_bytes() for path in self.files["data"].parent.iterdir()}, before)

    def test_a_proposal_can_be_accepted(self):
        path = self.files["data"]
        before = path.read_bytes()
        path.write_bytes(before.replace(b"a/b", b"old"))
        self.assertIn("snapshots review", self.suite(1, "-k", "data"))
        done = self.run_kit("snapshots", "accept")
        self.assertEqual(done.stdout, "accepted snapshots/test_it/T.test_data.snap\n", done.stderr)
        self.assertEqual(path.read_bytes(), before)
        done = self.run_kit("snapshots", "unused", "--check")
        self.assertEqual((done.returncode, done.stderr), (0, "0 unused snapshots.\n"))

    @not_on_windows
    def test_a_file_that_was_stored_under_a_devices_name_is_still_found(self):
        self.write("test_it.py", SUITE.replace("class T(", "class Aux("))
        self.files["data"].rename(self.files["data"].with_name("Aux.test_data.snap"))
        self.suite(0, "-k", "data")

    def test_no_new_file_has_a_devices_name(self):
        name = SnapshotNames("test_it.py", [("Aux", []), ("test_a", [])]).next(["a:b?"]).name
        self.assertRegex(name, r"\AAux-\w{8}\.test_a\.a-b-\w{8}\.snap\Z")


class Spellings(unittest.TestCase):
    def test_each_spelling_of_a_known_folder_gets_forward_slashes(self):
        for text, expected in {
            r"c:\MY APP\é\a\b.txt:3 \d": r"C:/my app/é/a/b.txt:3 \d",
            r'"C:\\my app\\\u00e9\\\u00e9\\b\n"': r'"C:/my app/é/\u00e9/b\n"',
            r"\\?\C:\my app\é\a": "C:/my app/é/a",
            r"C:/my app/é/a\notes\b": "C:/my app/é/a/notes/b",
            r'"C:/my app/é/a\nnext"': r'"C:/my app/é/a\nnext"',
            "file:///c%3A/my%20app/%C3%A9/a": "file://C:/my app/é/a",
            "C%3A%5Cmy%20app%5C%C3%A9%5Ca%20b%5Cc": "C:/my app/é%2Fa%20b%2Fc",
            r"C:\my app\é\a to C:\my app\é\b \d": r"C:/my app/é/a to C:/my app/é/b \d",
            r"C:\my app\é2\a D:\my app\é": r"C:\my app\é2\a D:\my app\é",
            r"\\server\share\x\y": "//server/share/x/y",
        }.items():
            with self.subTest(text):
                self.assertEqual(respell(text, ["C:/my app/é", "//server/share/x"]), expected)
