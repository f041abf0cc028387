"""The filter that was in force at a command decides its warning, also with context-aware warnings."""

import signal

from tests.support import ScratchCase

CRASHES_UNDER_A_FILTER = f"""
import sys, warnings
from skyreach_testkit import Sandbox, SandboxWarning

with Sandbox(project_root=".") as sandbox:
    with warnings.catch_warnings():
        warnings.simplefilter(sys.argv[1], SandboxWarning)
        sandbox.run(["sh", "-c", "ulimit -c 0; kill -{signal.SIGSEGV:d} $$"])
"""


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
