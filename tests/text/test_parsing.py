import sys
from unittest import mock

from tests.support import ScratchCase, needs_module

SAVED_AS = {
    "plain": str.encode,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n  \n\n")).encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


class Readers(ScratchCase):
    def setUp(self):
        super().setUp()
        self.box = self.sandbox()

    def read(self, kind, content):
        return getattr(self.box, f"read_{kind}")(self.box.write(f"file.{kind}", content))

    def check_every_way_of_saving(self, kind, text, expected):
        for way, save in SAVED_AS.items():
            with self.subTest(kind=kind, way=way):
                self.assertEqual(self.read(kind, save(text)), expected)

    def test_json_and_json_style_yaml_need_no_pyyaml(self):
        self.enter(mock.patch.dict(sys.modules, yaml=None))
        for kind in ("json", "yaml"):
            self.check_every_way_of_saving(kind, '{\n"a": ["é", 1]\n}\n', {"a": ["é", 1]})
        self.assertIsNone(self.read("yaml", "\n"))

    def test_jsonl_is_split_at_newlines_only(self):
        self.check_every_way_of_saving(
            "jsonl", '{"a": "x\u2028\x85y"}\nnull\n', [{"a": "x\u2028\x85y"}, None]
        )
        self.assertEqual(self.read("jsonl", ""), [])

    @needs_module("yaml")
    def test_real_yaml_keeps_dates_as_strings(self):
        text = "day: 1511-12-01\nat: 2024-02-01T10:00:00Z\n1511-13-45:\n  - é # note\n"
        expected = {"day": "1511-12-01", "at": "2024-02-01T10:00:00Z", "1511-13-45": ["é"]}
        self.check_every_way_of_saving("yaml", text, expected)
        self.assertEqual(self.read("yaml", "[NaN, Infinity]"), ["NaN", "Infinity"])

    @needs_module("yaml")
    def test_the_tests_own_pyyaml_still_reads_dates(self):
        import yaml

        self.read("yaml", "day: 1511-12-01")
        self.assertEqual(yaml.safe_load("1511-12-01").year, 1511)

    @needs_module("yaml")
    def test_bad_yaml_names_the_file_and_line(self):
        for text in ("a: 1\nb: [c: d: e", "a: 1\nb: !!python/name:os.getcwd ''"):
            with self.assertRaisesRegex(ValueError, r"(?s)file\.yaml is not valid YAML.*line 2"):
                self.read("yaml", text)

    def test_real_yaml_without_pyyaml_says_what_to_install(self):
        self.enter(mock.patch.dict(sys.modules, yaml=None))
        self.assertRaisesRegex(ImportError, r"file\.yaml .*pip install PyYAML", self.read, "yaml", "a: 1")

    def test_bad_content_names_the_file_and_line(self):
        for kind, content, message in (
            ("jsonl", "1\r\n\r\n{oops}\r\n", r", line 3, column 2: not valid JSON.*\{oops\}"),
            ("jsonl", "{} {}\n", ", line 1, .*one whole value on each line$"),
            ("json", '{\n"a": oops}', ", line 2, column 6: not valid JSON"),
            ("json", "{}\n{}\n", ", line 2, .*read it as JSON Lines$"),
            ("json", " \n", " is empty"),
            ("json", b'[\n"\xe9"]', ", line 2: not UTF-8 text; save it as UTF-8"),
            ("yaml", b"\xef\xbb\xbfa:\n\xe9", ", line 2: not UTF-8"),
        ):
            with self.subTest(content), self.assertRaisesRegex(ValueError, rf"/file\.{kind}{message}"):
                self.read(kind, content)

    def test_a_missing_file_is_named_in_full(self):
        with self.assertRaises(FileNotFoundError) as caught:
            self.box.read_json("absent.json")
        self.assertIn(f"{self.box.path}/absent.json", str(caught.exception))
