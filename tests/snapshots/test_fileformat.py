import codecs
import random
import unittest
from pathlib import Path

from skyreach_testkit.snapshots.fileformat import Snapshot, decode, encode
from tests.snapshots.cases import SnapshotCase, snap

# Users have committed files like this one. Never rewrite it: add another for another format.
FORMAT_1 = Path(__file__).with_name("format_1.snap").read_bytes().replace(b"\r\n", b"\n")
FORMAT_1_TEXT = (
    "plain, café, 日本語\nC:\\new\\u0041 \\u{41}\na space at the end \n\x1b[1mbold\r\n\n"
    "<<<<<<< no conflict\n---\n--- end\na bad byte \udcff"
)
PIECES = (
    *"\n\n\n\r \t\\u{}a5c\0\x1b\x7f\x85\xa0\u2028\ufeff\ud800\udcffé😀\U0010ffff",
    *("\\u{", "\\u{41}", "\r\n", "---", "--- end", "--- end, no final newline", "# kind: x", "# test: x"),
    *("<<<<<<<", "=======", ">>>>>>>", "# skyreach_testkit snapshot, format 2"),
)


def random_texts(count):
    chance = random.Random(1)
    return ["".join(chance.choices(PIECES, k=chance.randrange(12))) for _ in range(count)]


class Properties(unittest.TestCase):
    def test_any_text_comes_back_even_with_crlf_and_a_bom(self):
        for text in random_texts(3000):
            data = encode(Snapshot("text", text, "A.test_b"))
            for saved in (data, codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n"), data.rstrip(), data + b"\n"):
                snapshot = decode(saved)
                self.assertEqual((snapshot.kind, snapshot.text, snapshot.test), ("text", text, "A.test_b"))

    def test_a_file_holds_nothing_that_git_or_an_editor_would_change(self):
        for text in random_texts(3000):
            for line in encode(Snapshot("text", text, "A.test_b")).decode().split("\n"):
                self.assertEqual(line, line.rstrip())
                self.assertTrue(line.replace("\t", "").isprintable(), ascii(line))
                self.assertFalse(line.startswith(("<<<<<<<", ">>>>>>>")), line)


class Files(SnapshotCase):
    def store(self, data):
        self.folder.mkdir(parents=True, exist_ok=True)
        self.file.write_bytes(data)

    def test_format_1_still_opens(self):
        self.store(FORMAT_1)
        self.assertEqual(self.compare(FORMAT_1_TEXT), "")
        self.assertIn("differs", self.compare(FORMAT_1_TEXT + "\n"))

    def test_format_1_is_what_is_written(self):
        self.compare(FORMAT_1_TEXT, "always")
        self.assertEqual(self.file.read_bytes(), FORMAT_1)

    def test_matches_however_it_was_saved(self):
        text = FORMAT_1.decode()
        for how, data in {
            "CRLF": FORMAT_1.replace(b"\n", b"\r\n"),
            "CR": FORMAT_1.replace(b"\n", b"\r"),
            "spaces after the header's lines": FORMAT_1.replace(b"\n", b" \n", 4),
            "BOM": text.encode("utf-8-sig"),
            "UTF-16": text.replace("\n", "\r\n").encode("utf-16"),
        }.items():
            with self.subTest(how):
                self.store(data)
                self.assertEqual(self.compare(FORMAT_1_TEXT), "")

    def test_a_damaged_file_says_why_and_can_be_replaced(self):
        for data, reason in (
            (snap("<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic").encode(), "merge conflict markers"),
            (
                f"<<<<<<< HEAD\n{snap('a')}=======\n{snap('b')}>>>>>>> topic\n".encode(),
                "merge conflict markers",
            ),
            (snap("a").removesuffix("--- end\n").encode(), "is damaged"),
            (snap("a").replace("# kind: text\n", "").encode(), "is damaged"),
            (snap("café").encode("cp1252"), "is not UTF-8"),
        ):
            with self.subTest(data=data):
                self.store(data)
                self.assertIn(reason, self.compare("a\n"))
                self.assertEqual(self.rendered("a\n"), "a\n")

    def test_a_newer_or_foreign_file_says_so_and_is_never_replaced(self):
        for data, reason in (
            (snap("a").replace("format 1", "format 2").encode(), "newer format 2; upgrade"),
            (b"---\nsource: src/lib.rs\n---\na\n", "no skyreach_testkit header"),
            (b"\xff\xfe\x00", "no skyreach_testkit header"),
        ):
            for mode in ("new", "always"):
                with self.subTest(data=data, mode=mode):
                    self.store(data)
                    self.assertIn(reason, self.compare("a\n", mode))
                    self.assertEqual((self.file.read_bytes(), self.files()), (data, [self.file.name]))
