"""Test cases that live in a scratch project, so that their sandboxes and snapshots land there."""

import contextlib
import io
import os
import re
import sys
import types
import unittest
from unittest import mock

from skyreach_testkit import Isolation, Layout, SandboxTestCase
from tests.support import COVERAGE_FOLDERS, ScratchCase, sh

ULID, OTHER_ULID = "01ARZ3NDEKTSV4RRFFQ69G5FAV", "01BX5ZZKBKACTAV9WEVGEMMVRZ"
UUID = "123e4567-e89b-12d3-a456-426614174000"
COMMIT = "da39a3ee5e6b4b0d3255bfef95601890afd80709"


def snap(body, test="Notes.test_it"):
    """The content of a snapshot of one or more whole lines."""
    return f"# skyreach_testkit snapshot, format 1\n# test: {test}\n# kind: text\n---\n{body}\n--- end\n"


class _Raised(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.raised = []

    def addError(self, test, err):
        self.raised.append(err[1])

    addFailure = addError

    def addSubTest(self, test, subtest, err):
        if err:
            self.addError(test, err)


class SnapshotCase(ScratchCase):
    """Runs functions as tests of the scratch project's ``test_app.py``."""

    def setUp(self):
        super().setUp()
        self.module = types.ModuleType("scratch_test_app")
        self.module.__file__ = str(self.project / "test_app.py")
        sys.modules[self.module.__name__] = self.module
        self.addCleanup(sys.modules.pop, self.module.__name__)
        self.folder = self.project / "snapshots/test_app"
        self.file = self.folder / "Notes.test_it.snap"
        self.pending = self.folder / "Notes.test_it.snap.new"

    def define(self, name="Notes", **members):
        kind = type(
            name, (SandboxTestCase,), {"__module__": self.module.__name__, "layout": Layout(), **members}
        )
        setattr(self.module, name, kind)
        return kind

    def outcome(self, case, mode):
        """Return the failure's message, or nothing. Any other exception is raised."""
        result = _Raised()
        with mock.patch.dict(os.environ, SKYREACH_SNAPSHOTS=mode), contextlib.redirect_stderr(io.StringIO()):
            case.run(result)
        for error in result.raised:
            if not isinstance(error, AssertionError):
                raise error
        return "\n".join(map(str, result.raised))

    def attempt(self, body, mode="", **members):
        def test_it(test):
            body(test)  # A test must not return what a lambda would.

        return self.outcome(self.define(test_it=test_it, **members)("test_it"), mode)

    def compare(self, value, mode="", **options):
        return self.attempt(lambda test: test.assertSnapshot(value, **options), mode)

    def recorded(self, body, **members):
        """The text that the body's one snapshot stores."""
        self.assertEqual(self.attempt(body, "always", **members), "")
        body, _, end = self.file.read_text("utf-8").partition("\n---\n")[2].rpartition("\n--- end")
        return re.sub(r"\\u\{(\w+)\}", lambda match: chr(int(match[1], 16)), body) + "\n" * (end == "\n")

    def rendered(self, value, **options):
        return self.recorded(lambda test: test.assertSnapshot(value, **options))

    def files(self):
        return sorted(path.name for path in self.folder.glob("*"))


class LiveCase(SandboxTestCase):
    """A sandboxed test whose project is that of ``self.scratch``, a ``SnapshotCase``."""

    layout = Layout()
    isolation = Isolation(allow_write=COVERAGE_FOLDERS)

    def run(self, result=None):
        mode = {name: os.environ[name] for name in ("CI", "SKYREACH_SNAPSHOTS") if name in os.environ}
        # Not in setUp(), because the sandbox outlives the cleanups.
        self.scratch = SnapshotCase()
        try:
            self.scratch.setUp()
            os.environ.update(mode)
            self.project_root = self.scratch.project
            return super().run(result)
        finally:
            self.scratch.doCleanups()

    def failure(self, assertion, *args, **options):
        with self.assertRaises(AssertionError) as caught:
            assertion(*args, **options)
        return str(caught.exception)

    def changes(self, script, **patterns):
        with self.assertChanges(**patterns) as changes:
            self.assertExit(sh(self.sandbox, script))
        return changes
