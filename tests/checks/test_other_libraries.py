"""The matchers of other libraries, tried with those libraries."""

import re

from tests.support import ScratchCase, needs_module, program

PLUGINS = ("skyreach_testkit.pytest_plugin", "syrupy", "inline_snapshot.pytest_plugin")


@needs_module("pytest", "dirty_equals", "inline_snapshot", "syrupy")
class OtherLibraries(ScratchCase):
    def pytest(self, values, *options):
        plugins = [word for plugin in PLUGINS for word in ("-p", plugin)]
        done = self.python(
            "-m", "pytest", "-rf", *plugins, *options, env={"VALUES": values, "COLUMNS": "200"}
        )
        return done.stdout + done.stderr

    def test_the_right_value_passes_and_a_wrong_one_fails(self):
        self.write("test_it.py", program("checks/other_matchers.py"))
        self.assertIn("4 snapshots generated", self.pytest("right 3", "--snapshot-update"))
        self.assertRegex(self.pytest("right 3"), "= 12 passed in")
        report = self.pytest("wrong 0")
        self.assertEqual(len(re.findall(r"(?m)^FAILED \S+ - AssertionError: ", report)), 12, report)

    def test_one_that_would_store_each_line_of_a_search_is_refused(self):
        self.write("test_it.py", program("checks/searched_snapshots.py"))
        self.assertRegex(self.pytest(""), "= 1 passed in")

    def test_a_class_is_not_called_with_the_screen(self):
        from dirty_equals import IsJson

        process = self.sandbox().spawn(["cat"], tty=True)
        self.assertRaisesRegex(TypeError, "expect_screen takes", process.expect_screen, IsJson)

    def test_inline_snapshot_writes_the_output_into_the_test(self):
        path = self.write("test_it.py", program("checks/other_matchers.py"))
        self.pytest("newer 4", "-k", "inline", "--inline-snapshot=fix")
        self.assertIn("inline(4)", path.read_text())
        self.assertRegex(self.pytest("newer 4", "-k", "inline"), "= 4 passed, 8 deselected in")
