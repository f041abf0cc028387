import datetime
import json
import os
from pathlib import Path

from skyreach_testkit import SKYREACH_LAYOUT, Layout
from tests.properties import for_all
from tests.support import ScratchCase, needs_module


def listing(root):
    return sorted(str(path.relative_to(root)) + "/" * path.is_dir() for path in root.rglob("*"))


class Seeding(ScratchCase):
    def test_the_skyreach_layout_is_exactly_the_seed(self):
        box = self.sandbox(layout=SKYREACH_LAYOUT)
        self.assertEqual(
            listing(box.path),
            [
                *("data/", "data/meta.yaml", "data/session-logs/", "data/session-logs/footprints/"),
                *("data/trails.yaml", "sessions/", "sessions/rollovers/"),
            ],
        )
        meta = {"appliedSessions": [], "rolledSeasons": [], "havens": []}
        self.assertEqual(box.read_yaml("data/meta.yaml"), meta)
        self.assertEqual(box.read_yaml("data/trails.yaml"), {"trails": {}})

    def test_text_and_bytes_are_written_as_they_are(self):
        files = {"a b/é\n.json": "é\r\n", Path("raw"): b"\xff\0", "./~/x": "", "~/.config/app": "home"}
        box = self.sandbox(layout=Layout(files))
        self.assertEqual(listing(box.path), ["a b/", "a b/é\n.json", "raw", "~/", "~/x"])
        self.assertEqual((box.path / "a b/é\n.json").read_bytes(), b"\xc3\xa9\r\n")
        self.assertEqual((box.path / "raw").read_bytes(), b"\xff\0")
        self.assertEqual((box.home / ".config/app").read_text(), "home")
        self.assertEqual(os.listdir(self.home), [])

    def test_only_a_shebang_makes_a_file_executable(self):
        box = self.sandbox(layout=Layout({"tool": "#!/bin/sh\necho ran", "text": "# !"}))
        self.assertEqual(box.run(["./tool"]).stdout, "ran\n")
        self.assertFalse(os.access(box.path / "text", os.X_OK))

    def test_a_folder_is_copied_with_modes_and_links_and_without_git(self):
        self.write("seed/.git", "gitdir: /real/worktree")
        self.write("seed/locked/.git/HEAD", "")
        self.write("seed/locked/file", "#!old").chmod(0o640)
        (self.project / "seed/link").symlink_to("../nowhere")
        (self.project / "seed/locked").chmod(0o555)
        layout = Layout.from_directory(self.project / "seed")
        (self.project / "seed/locked/file").write_text("new")
        with self.as_ordinary_user(), self.new_sandbox(layout=layout) as box:
            self.assertEqual(listing(box.path), ["link", "locked/", "locked/file"])
            self.assertEqual(os.readlink(box.path / "link"), "../nowhere")
            self.assertEqual((box.path / "locked/file").read_text(), "#!old")
            modes = [(box.path / name).stat().st_mode & 0o777 for name in ("locked", "locked/file")]
            self.assertEqual(modes, [0o555, 0o640])

    def test_a_folder_that_cannot_be_copied_is_refused(self):
        self.assertRaisesRegex(NotADirectoryError, "absent is not a folder", Layout.from_directory, "absent")
        os.mkfifo(self.home / "pipe")
        self.assertRaisesRegex(ValueError, "pipe in .* is not a file", Layout.from_directory, self.home)

    def test_nothing_is_seeded_through_a_copied_link(self):
        (self.home / "out").symlink_to(self.tmp)
        with self.assertRaisesRegex(ValueError, "'out' is a link, not a folder"):
            Layout.from_directory(self.home).merge({"out/file": ""})

    def test_bad_entries_are_refused_with_the_cure(self):
        for files, error, message in (
            *(
                ({path: ""}, ValueError, "leaves the repo: use a")
                for path in ("../x", "/x", "a/../..", "~/../x")
            ),
            *(({path: ""}, ValueError, "use init_git=True") for path in (".git", "a/.GIT/config")),
            *(({path: ""}, ValueError, "names nothing") for path in ("", ".", "~/")),
            ({"a\0": ""}, ValueError, "NUL"),
            ({1: ""}, TypeError, "strings and paths"),
            ({"a": "", "./a": ""}, ValueError, "twice"),
            ({"a": "", "a/b": ""}, ValueError, "'a' is a file, not a folder"),
            ({"a/": ""}, ValueError, "must be None"),
            ({"a": None}, ValueError, "write 'a/' for a folder"),
            *(({path: {}}, TypeError, r"end in \.json") for path in ("a.txt", "yaml", "a.json/b")),
            ({"a.jsonl": {}}, TypeError, "one item for each line"),
            (["a"], TypeError, "mapping of paths"),
        ):
            with self.subTest(files):
                self.assertRaisesRegex(error, message, Layout, files)


class Deriving(ScratchCase):
    def test_merge_joins_mappings_at_any_depth_and_replaces_the_rest(self):
        old = Layout({"a.yaml": {"x": {"y": 1, "z": [1]}, "n": {}}, "b.json": {"k": 1}, "c.json": "{}"})
        new = {"./a.yaml": {"x": {"z": [2], "w": {}}, "n": None}, "b.json": "text", "c.json": [], "d/": None}
        expected = Layout({**new, "./a.yaml": {"x": {"y": 1, "z": [2], "w": {}}, "n": None}})
        self.assertEqual(old.merge(new), expected)
        self.assertEqual({old.merge(Layout(new))}, {expected})
        self.assertNotEqual(Layout(new), expected)

    def test_one_key_can_be_added_to_the_seed(self):
        box = self.sandbox(layout=SKYREACH_LAYOUT.merge({"data/meta.yaml": {"nextSessionSeq": 27}}))
        meta = {"appliedSessions": [], "rolledSeasons": [], "havens": [], "nextSessionSeq": 27}
        self.assertEqual(box.read_yaml("data/meta.yaml"), meta)

    def test_without_drops_files_and_whole_folders(self):
        layout = Layout({"a/b": "", "a/c/": None, "ab": "", "f": "", "~/f": ""})
        self.assertEqual(layout.without("a/", Path("f")), Layout({"ab": "", "~/f": ""}))
        self.assertRaisesRegex(
            ValueError, "'b' is not in <Layout of a/b, a/c/, ab, f, ~/f>", layout.without, "b"
        )

    def test_a_layout_never_changes(self):
        files = {"a.json": {"list": [1]}}
        layout = Layout(files)
        files["a.json"]["list"].append(2)
        layout.merge({"a.json": {"more": 1}, "b": ""})
        layout.without("a.json")
        self.assertEqual(layout, Layout({"a.json": {"list": [1]}}))


def plain_data(st):
    # The alphabet that text() has by default, which takes it a second to work out.
    any_text = st.text(st.characters(exclude_categories=["Cs"]))
    text = any_text | st.text(" \t\n\r\x7f\x85\xa0\u2028\ufeff\uffff😀#:-\"'\\")
    scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
    return [st.recursive(scalars | text, lambda x: st.lists(x) | st.dictionaries(text, x), max_leaves=12)]


class Data(ScratchCase):
    def setUp(self):
        super().setUp()
        self.box = self.sandbox()

    def check_reads_back(self, value):
        import yaml

        data = {"value": value}
        written = self.box.write("a.yml", data).read_bytes()
        self.box.write("a.jsonl", [value, data])
        # repr() tells 1 from 1.0 and True.
        self.assertEqual(repr(yaml.safe_load(written)), repr(data))
        self.assertEqual(repr(json.loads(written)), repr(data))
        self.assertEqual(repr(self.box.read_yaml("a.yml")), repr(data))
        self.assertEqual(repr(self.box.read_jsonl("a.jsonl")), repr([value, data]))

    def test_the_bytes_are_fixed(self):
        data = {"b": [1, {"é": None}], "a": {}}
        box = self.sandbox(layout=Layout({"a.YAML": data, "a.jsonl": [data, True]}))
        self.assertEqual(
            (box.path / "a.YAML").read_bytes().decode(),
            '{\n  "b": [\n    1,\n    {\n      "é": null\n    }\n  ],\n  "a": {}\n}\n',
        )
        self.assertEqual(
            (box.path / "a.jsonl").read_bytes().decode(), '{"b": [1, {"é": null}], "a": {}}\ntrue\n'
        )

    @needs_module("yaml")
    def test_values_where_json_is_not_yaml_read_back_the_same(self):
        for value in (
            1e20,
            -1e-7,
            "😀",
            "a\x85b",
            "\u2028 ",
            "no",
            "1511-12-01",
            {"<<": {}},
            {"k" * 1022: 1},
        ):
            with self.subTest(value):
                self.check_reads_back(value)

    @needs_module("yaml")
    @for_all(plain_data, examples=150)
    def test_any_plain_data_reads_back_the_same(self, value):
        self.check_reads_back(value)

    def test_data_that_would_come_back_changed_is_refused(self):
        date = datetime.date(2024, 1, 1)
        for value in (float("inf"), float("nan"), {1: 2}, {"k" * 1023: 1}, (1,), {1}, b"", "\ud800", date):
            message = r"'a.yaml' at \['key'\]\[0\] would not read back the same"
            with self.subTest(ascii(value)[:20]):
                self.assertRaisesRegex(ValueError, message, Layout, {"a.yaml": {"key": [value]}})
        loop = []
        loop.append(loop)
        self.assertRaisesRegex(ValueError, "contains itself", Layout, {"a.json": loop})
