"""Terminals as on macOS: without /proc, and without ``select.poll``."""

import resource
import unittest
from unittest import mock

from skyreach_testkit.system import pipes
from tests.support import PRIVATE, ScratchCase, can_mount, needs_program, program

SAVES = program("terminal/saves.py")
# For a machine under load. The keyboard's own short wait is what must be in force.
PATIENT = """
from skyreach_testkit.process import settling
from skyreach_testkit.terminal import keyboard
keyboard._LONGEST_REACTION = 1000
settling._UNSEEN_WORK = 1
"""
NO_POLL = "import select, subprocess; del select.poll\n"
MANY_FILES = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))
while os.open(os.devnull, os.O_RDONLY) < 1024: pass
"""


@needs_program("bash")
class OtherSystems(ScratchCase):
    @can_mount
    def test_without_proc_the_last_line_of_a_block_is_submitted(self):
        hide = 'mount -t tmpfs none /proc && exec "$@"'
        self.assertScriptPasses(PATIENT + SAVES, *PRIVATE, "sh", "-c", hide, "sh")

    def test_the_echo_of_ctrl_d_on_macos_is_dropped(self):
        with mock.patch.object(pipes, "END_OF_INPUT_ECHO", b"^D\b\b"):
            result = self.sandbox().run(
                ["sh", "-c", r"printf '> ^D\b\b\n' | tee /dev/tty >&2"], tty=["stdout"]
            )
        self.assertEqual((result.text, result.stdout, result.stderr), (">\n", "> \r\n", "> ^D\b\b\n"))

    def test_without_poll(self):
        self.assertScriptPasses(NO_POLL + SAVES)

    @unittest.skipIf(0 <= resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2048, "needs 2,048 open files")
    def test_without_poll_and_with_descriptors_that_select_refuses(self):
        self.assertScriptPasses(NO_POLL + MANY_FILES + SAVES)
