"""The kit's failure reports, whole. After a deliberate change, run ``snapshots review``."""

import os
import re

from skyreach_testkit import Layout
from tests.snapshots.cases import LiveCase, snap
from tests.support import sh


class Reports(LiveCase):
    layout = Layout({"meta.yaml": "seq: 1\nname: x\n", "old.txt": "bye\n", "run.sh": "true\n"})

    def test_exit_code(self):
        self.redact(re.compile(r"\d+\.\d\d s"), "[DURATION]")
        self.assertSnapshot(
            self.failure(self.assertExit, sh(self.sandbox, "echo Missing rollover >&2; exit 4"))
        )

    def test_exit_streams(self):
        self.redact(re.compile(r"\d+\.\d\d s"), "[DURATION]")
        result = sh(self.sandbox, "printf 'one \\ntwo'; exit 1")
        self.assertSnapshot(
            self.failure(self.assertExit, result, stdout="one\ntwo\n", stderr=re.compile("warn"))
        )

    def test_changes(self):
        script = (
            "printf 'seq: 2\\nname: x\\n' > meta.yaml; printf '\\0' > blob; rm old.txt; chmod +x run.sh; "
            "mkdir logs; touch logs/1.log report.txt"
        )
        self.assertSnapshot(self.failure(self.changes, script, created=["logs", "*.txt"], deleted=["*.tmp"]))

    def test_shape(self):
        value = {"ok": 0, "error": {"kind": "E1", "hints": ["a", 2]}}
        shape = {"ok": False, "schema_version": int, "error": {"code": str, "hints": [str, str]}}
        self.assertSnapshot(self.failure(self.assertShape, value, shape))

    def test_missing_snapshot(self):
        self.assertSnapshot(self.scratch.compare("hello\n", "new"))

    def test_renamed_field(self):
        self.scratch.compare({"data": {"count": 2, "id": 7}, "ok": True}, "always")
        self.assertSnapshot(self.scratch.compare({"data": {"amount": 2, "id": 7}, "ok": True}, "new"))

    def test_invisible_differences_on_ci(self):
        os.chdir(self.scratch.project)
        self.scratch.write(self.scratch.file, snap("one\ntwo\nthree"))
        self.assertSnapshot(self.scratch.compare("one \n\x1b[1mtwo\r\nthree", "no"))

    def test_merge_conflict(self):
        self.scratch.write(self.scratch.file, snap("<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic"))
        self.assertSnapshot(self.scratch.compare("a\n", "new"))
