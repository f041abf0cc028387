"""The checks without a ``TestCase``, and the exception that the mixin's raise."""

import os

from tests.snapshots.cases import SnapshotCase
from tests.support import needs_module, program

BLOCKS = program("checks/snapshots_in_blocks.py")
FUNCTIONS = """
import pytest

@pytest.mark.parametrize("text", ["a", "b"])
def test_each(text):
    helper(text)
"""


class Mine(Exception):
    pass


def failing_checks(sandbox, exit, changes, shape, snapshot):
    def change():
        with changes():
            sandbox.write("new", "")

    return [
        lambda: exit(sandbox.run(["false"])),
        change,
        lambda: shape(1, 2),
        lambda: snapshot("text"),
        lambda: snapshot(sandbox.path / "missing"),
    ]


class OnASandbox(SnapshotCase):
    def test_each_check_raises_an_assertion_error(self):
        os.environ["SKYREACH_SNAPSHOTS"] = "no"
        box = self.sandbox()
        for check in failing_checks(
            box, box.assert_exit, box.assert_changes, box.assert_shape, box.assert_snapshot
        ):
            self.assertRaises(AssertionError, check)

    def test_the_mixins_raise_its_failure_exception(self):
        def body(test):
            for check in failing_checks(
                test.sandbox, test.assertExit, test.assertChanges, test.assertShape, test.assertSnapshot
            ):
                self.assertRaises(Mine, check)

        self.assertEqual(self.attempt(body, "no", failureException=Mine), "")

    def test_the_entry_is_the_default_for_run_and_spawn(self):
        box = self.sandbox(entry=["echo", "a"])
        box.assert_exit(box.run(["b"]), stdout="a b\n")
        box.assert_exit(box.spawn(["c"]).wait(), stdout="a c\n")
        box.assert_exit(box.run(["d"], entry=["echo"]), stdout="d\n")

    def test_snapshots_are_named_after_the_running_test_and_the_title(self):
        self.write("test_app.py", BLOCKS)
        done = self.python("-m", "unittest", env={"SKYREACH_SNAPSHOTS": "always"})
        self.assertEqual(self.files(), ["Notes.test_two.sandbox.snap", "Notes.test_two.second.snap"], done)
        self.assertIn("\n[THING] <n> [REPO]\n", (self.folder / self.files()[0]).read_text())

    @needs_module("pytest")
    def test_and_after_a_pytest_function_with_its_parameters(self):
        self.write("test_app.py", BLOCKS + FUNCTIONS)
        done = self.python("-m", "pytest", "-k", "each", env={"SKYREACH_SNAPSHOTS": "always"})
        self.assertEqual(self.files(), ["test_each.a.sandbox.snap", "test_each.b.sandbox.snap"], done)
