"""The filter that was in force at a command decides its warning, also with context-aware warnings."""

from tests.support import ScratchCase, program

CRASHES_UNDER_A_FILTER = program("system/crashes_under_a_filter.py")


class FilterInABlock(ScratchCase):
    def under(self, action):
        # Before Python 3.14 the option means nothing.
        for aware in "01":
            yield self.python("-X", f"context_aware_warnings={aware}", "-c", CRASHES_UNDER_A_FILTER, action)

    def test_error_fails_the_test(self):
        for result in self.under("error"):
            self.assertEqual(result.returncode, 1, result)
            self.assertIn("SandboxWarning: ", result.stderr)

    def test_ignore_silences_the_warning(self):
        for result in self.under("ignore"):
            self.assertEqual((result.returncode, result.stderr), (0, ""))
