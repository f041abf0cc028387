"""How much a report says of isolation depends on how strongly a command points there."""

import contextlib
import io
import os

from tests.support import ScratchCase, needs_landlock, sh


@needs_landlock
class Advice(ScratchCase):
    def advice_after(self, script):
        """Return the lines between the transcript and the sandbox's path."""
        with contextlib.redirect_stderr(io.StringIO()), self.failing_sandbox() as sandbox:
            # With a closed folder in the machine's PATH, dash blames permissions for a missing command.
            sh(sandbox, script, env={"PATH": os.defpath})
            self.fail()
        _, *advice, _ = self.printed.split("\n\n")[1:]
        return "\n".join(advice).splitlines()

    def test_none_follows_a_missing_command_or_a_failure_with_its_own_reason(self):
        for script in ("no-such-tool", "no-such-tool 2>/dev/null", "echo usage >&2; exit 2"):
            self.assertEqual(self.advice_after(script), [])

    def test_a_plain_exit_code_gets_one_line(self):
        self.assertEqual(
            self.advice_after("exit 3"),
            ["A command failed under isolation. To rule that out, rerun with SKYREACH_ISOLATION=off."],
        )

    def test_a_refusal_gets_it_all_whatever_the_exit_code(self):
        for words in ("kill: Operation not permitted", "Error: kill EPERM", "x: Permission denied"):
            self.assertGreater(len(self.advice_after(f"echo '{words}' >&2")), 1)
