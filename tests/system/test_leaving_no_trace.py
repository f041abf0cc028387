"""After the last sandbox closes, nothing of the kit runs in the test's process."""

from tests.support import ScratchCase, program

USES_TWO_SANDBOXES = program("system/uses_two_sandboxes.py")


class AfterTheLastSandbox(ScratchCase):
    def test_no_hook_wrapper_handler_or_thread_is_left(self):
        result = self.python("-c", USES_TWO_SANDBOXES)
        self.assertEqual(result.returncode, 0, result.stderr)
