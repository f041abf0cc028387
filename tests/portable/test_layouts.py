"""Layouts, modes, and the checks of what changed on disk."""

import os
from pathlib import Path

from skyreach_testkit import Layout
from skyreach_testkit.system import files
from tests.portable.support import not_on_windows, only_on_windows, python
from tests.support import ScratchCase

RESERVED = ("nul", "a/Aux.txt", "COM1", "con .x", "a.", "a /b", "a:b", "C:b", "a?", "a*", 'a"', "<", "a|b")
TWINS = ({"a": "", "A": ""}, {"src/a": "", "SRC/b": ""}, {"~/a": "", "~/A/": None})


class Names(ScratchCase):
    @only_on_windows
    def test_reserved_names_are_refused(self):
        for name in RESERVED:
            with self.subTest(name), self.assertRaisesRegex(ValueError, "can't be made on Windows"):
                Layout({name: ""})

    @only_on_windows
    def test_backslashes_and_drives_cannot_lead_outside(self):
        for name in ("..\\x", "a\\..\\..\\x", "\\x", "C:\\x", "C:/x", "\\\\server\\share\\x", "~\\..\\x"):
            with self.subTest(name), self.assertRaisesRegex(ValueError, "leaves the repo"):
                Layout({name: ""})
        with self.assertRaisesRegex(ValueError, "has .git in it"):
            Layout({"a\\.git\\config": ""})

    @only_on_windows
    def test_names_that_differ_only_in_case_are_refused(self):
        for names in TWINS:
            with self.subTest(names), self.assertRaisesRegex(ValueError, "differ only in case"):
                Layout(names)
        with self.assertRaisesRegex(ValueError, "'a' and 'A' differ only in case"):
            Layout({"a": ""}).merge({"A": ""})

    @not_on_windows
    def test_other_systems_allow_all_of_those(self):
        for names in (dict.fromkeys((*RESERVED, "..\\x"), ""), *TWINS):
            Layout(names)

    def test_a_path_object_is_a_key_and_bytes_are_exact(self):
        data = b"a\nb\r\n\x1a\0"
        box = self.sandbox(layout=Layout({Path("a/b"): data, "console.txt": "x\n"}))
        self.assertEqual((box.path / "a/b").read_bytes(), data)
        self.assertEqual(Layout.from_directory(box.path).without("console.txt", Path("a")), Layout())

    @only_on_windows
    def test_a_mode_that_windows_cannot_give_is_refused(self):
        self.sandbox(layout=Layout({"a/b": ""}, modes={"a": 0o700, "a/b": 0o600}))
        for modes in ({"a": 0o500}, {"a/b": 0}):
            with self.subTest(modes), self.assertRaisesRegex(ValueError, "can't have the mode .* on Windows"):
                self.sandbox(layout=Layout({"a/b": ""}, modes=modes))


class Changes(ScratchCase):
    def test_a_commands_changes_are_seen(self):
        box = self.sandbox(layout=Layout({"a/old": "", "edit": b"\x1a1", "run.cmd": "", "run": "#!/x\n"}))
        code = "import os; os.rename('a/old', 'a/new'); open('edit', 'wb').write(b'\\x1a2')"
        with box.assert_changes(created=[box.path / "a/new"], modified=["edit"], deleted=[Path("a/old")]):
            box.run(python(code))
        with box.assert_unchanged(times=True):
            box.run(python("pass"))

    def test_a_file_beyond_the_usual_length_of_a_path_is_seen_and_removed(self):
        with self.new_sandbox() as box, box.assert_changes(created=["**/deep"]):
            folder = Path(files.unlimited(str(box.path)), *["a" * 100] * 3)
            folder.mkdir(parents=True)
            (folder / "deep").touch()
        self.assertEqual(self.kept(), [])

    def test_a_file_made_read_only_has_changed(self):
        layout = Layout({"a": ""})
        with (
            self.failing_sandbox("changed the mode of a from 644 to 444", layout=layout) as box,
            box.assert_unchanged(),
        ):
            os.chmod(box.path / "a", 0o444)

    def test_a_rewrite_counts_with_times(self):
        layout = Layout({"a": "x"})
        with (
            self.failing_sandbox("rewrote or touched a", layout=layout) as box,
            box.assert_unchanged(times=True),
        ):
            (box.path / "a").write_bytes(b"x")

    def test_a_pattern_outside_the_sandbox_is_refused(self):
        with self.assertRaisesRegex(ValueError, "outside the sandbox"):
            self.sandbox().assert_changes(created=[self.project / "a"])
