import hashlib
import json
import os
from pathlib import Path

from skyreach_testkit import Layout
from tests.snapshots.cases import OTHER_ULID, ULID, UUID, SnapshotCase

BINARY = f"binary, 2 bytes, sha256 {hashlib.sha256(bytes(2)).hexdigest()}"


class Values(SnapshotCase):
    def command(self, script):
        return self.recorded(lambda test: test.assertSnapshot(test.run_command(["sh", "-c", script])))

    def path(self, path, files):
        return self.recorded(lambda test: test.assertSnapshot(Path(path)), layout=Layout(files))

    def test_data_is_json_with_sorted_keys(self):
        self.assertEqual(
            self.rendered({"b": (1.5, None, True), "a": {}, "é": Path("x")}),
            '{\n  "a": {},\n  "b": [\n    1.5,\n    null,\n    true\n  ],\n  "é": "x"\n}\n',
        )

    def test_different_data_never_looks_the_same(self):
        values = (1, 1.0, True, "1", None, "null", [], {}, {1: 0}, {"1": 0}, "\n", "\\n")
        self.assertEqual(len({self.rendered([value]) for value in values}), len(values))

    def test_what_is_not_plain_data_is_refused(self):
        loop = []
        loop.append(loop)
        for value, error, message in (
            ({"a": [{1}]}, TypeError, r"the set \{1\} at a\.0"),
            ({(1, 2): 0}, TypeError, "make it a string"),
            (loop, ValueError, "contains itself"),
        ):
            with self.subTest(message), self.assertRaisesRegex(error, message):
                self.compare(value)

    def test_a_command_is_its_exit_code_and_both_streams(self):
        self.assertEqual(
            self.command("echo out; printf err >&2; exit 3"),
            "exit code: 3\n[stdout]\n  out\n[stderr]\n  err\n\\ no final newline\n",
        )

    def test_different_output_never_looks_the_same(self):
        scripts = ("true", "echo", "echo >&2", "echo '[stderr]'", r"printf '\377'", r"printf '\\xff'")
        self.assertEqual(len(set(map(self.command, scripts))), len(scripts))

    def test_a_file_is_its_exact_text_or_its_size_and_hash(self):
        self.assertEqual(self.path("a.txt", {"a.txt": f"{ULID}\r\n"}), "[ULID]\r\n")
        self.assertEqual(self.path("~/a.bin", {"~/a.bin": bytes(2)}), BINARY + "\n")

    def test_a_missing_path_fails_even_in_mode_always(self):
        self.assertIn("no file or folder to snapshot", self.compare(Path("gone"), "always"))

    def test_a_folder_is_its_tree_with_contents(self):
        def body(test):
            (test.repo / "link").symlink_to(test.repo / "d")
            os.mkfifo(test.repo / "pipe")
            test.sandbox.write(".git/HEAD", "left out")
            test.assertSnapshot(test.repo)

        files = {"d/a b": "x\n", "d/bin": bytes(2), "empty/": None, ".run": "#!/bin/sh\n"}
        self.assertEqual(
            self.recorded(body, layout=Layout(files)),
            f'.run (executable)\n  #!/bin/sh\nd/\n"d/a b"\n  x\nd/bin ({BINARY})\nempty/\n'
            "link -> [REPO]/d\npipe (special file)\n",
        )

    def test_random_names_and_keys_do_not_decide_the_order(self):
        one, other = {ULID: "a\n", OTHER_ULID: "b\n"}, {ULID: "b\n", OTHER_ULID: "a\n"}
        self.assertEqual({self.path(".", one), self.path(".", other)}, {"[ULID]\n  a\n[ULID_2]\n  b\n"})
        self.assertEqual(self.rendered(one), self.rendered(other))


class Fields(SnapshotCase):
    def test_a_function_in_fields_decides_what_is_stored(self):
        fields = {"runs.*.seconds": lambda seconds: round(seconds, 1), "tags": sorted, "tags.0": "<first>"}
        value = {"runs": [{"seconds": 0.1 + 0.2}], "tags": ["c", "a", "b", UUID]}
        stored = {"runs": [{"seconds": 0.3}], "tags": ["<first>", "a", "b", "c"]}
        self.assertEqual(json.loads(self.rendered(value, fields=fields)), stored)
        self.assertEqual(self.compare({**value, "runs": [{"seconds": 0.31}]}, "no", fields=fields), "")
        self.assertIn(
            '+      "seconds": 0.4', self.compare({**value, "runs": [{"seconds": 0.4}]}, "no", fields=fields)
        )

    def test_what_a_function_in_fields_returns_is_redacted_and_must_be_data(self):
        self.assertEqual(self.rendered([1], fields={"": lambda _: UUID}), '"[UUID]"\n')
        self.assertRaisesRegex(
            TypeError, "can't snapshot the set .* at a", self.compare, {"a": [1]}, fields={"a": set}
        )

    def test_redacts_by_position_and_numbers_by_value(self):
        value = {"data": {"items": [{"id": 7}, {"id": 9}, {"id": 7}], "id": 7}, "a.b": 0.25}
        text = self.rendered(value, fields={"data.items.*.id": "[ID]", "a.b": "<time>"})
        self.assertEqual(
            "".join(text.split()),
            '{"a.b":"<time>","data":{"id":7,"items":[{"id":"[ID]"},{"id":"[ID_2]"},{"id":"[ID]"}]}}',
        )

    def test_shares_its_numbers_with_the_patterns(self):
        text = self.rendered([ULID, "short", ULID], fields={"1": "[ULID]", "2": "[ULID]"})
        self.assertEqual("".join(text.split()), '["[ULID]","[ULID_2]","[ULID]"]')

    def test_a_selector_that_matches_nothing_is_an_error(self):
        for selector in ("id", "items.*.id", "items.0"):
            with self.subTest(selector), self.assertRaisesRegex(ValueError, "matches nothing"):
                self.compare({"items": []}, "always", fields={selector: "[ID]"})
        self.assertEqual(self.files(), [])

    def test_misuse_is_refused(self):
        with self.assertRaisesRegex(TypeError, "parse it first"):
            self.compare('{"id": 1}', fields={"id": "[ID]"})
        for fields in (["id"], "id", {"id": None}, {0: "[ID]"}):
            with self.subTest(fields=fields), self.assertRaisesRegex(TypeError, "maps selectors"):
                self.compare({"id": 1}, fields=fields)
