"""A system with no Landlock, no /proc and no fcntl."""

import textwrap

from tests.process.running import ProcessCase

WITHOUT_THEM = """
import errno, os, sys
sys.modules.update(dict.fromkeys(["ctypes", "fcntl", "pty", "termios"]))

def without_proc(function):
    def guarded(path=".", *args, **options):
        if str(path).startswith("/proc"):
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", path)
        return function(path, *args, **options)
    return guarded

import shutil  # It checks which of these functions it has, by their identity.
for name in ("open", "listdir", "readlink"):
    setattr(os, name, without_proc(getattr(os, name)))

import select, unittest
from skyreach_testkit import *

class Case(SandboxTestCase):
    def watch(self):
        '''A pipe that reaches its end when the last process that writes to it does.'''
        os.mkfifo(self.repo / "alive")
        fd = os.open(self.repo / "alive", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, fd)
        return lambda: select.select([fd], [], [], 30)[0] and os.read(fd, 1) == b""
"""


class Degraded(ProcessCase):
    def run_suite(self, tests, *options, **env):
        self.write("test_it.py", WITHOUT_THEM + textwrap.indent(textwrap.dedent(tests), "    "))
        return self.python("-W", "error", "-m", "unittest", *options, "test_it", env=env)

    def test_commands_run_limits_fire_and_the_reason_is_given_once(self):
        result = self.run_suite(
            """
            def test_run(self):
                self.assertExit(self.run_command(["sh", "-c", "cat; exit 3"], input="hi"), 3, stdout="hi")

            def test_timeout(self):
                with self.assertRaises(CommandTimeout) as caught:
                    self.run_command(["sleep", "100"], timeout=0.1)
                self.assertLess(caught.exception.result.returncode, 0)

            def test_flood_ends_the_process_group(self):
                all_ended = self.watch()
                with self.assertRaises(OutputLimitExceeded):
                    self.run_command(["sh", "-c", "exec 3> alive; sleep 40 & yes"], max_output=1000)
                self.assertTrue(all_ended())

            def test_timeout_ends_the_process_group(self):
                all_ended = self.watch()
                process = self.spawn(["sh", "-c", "trap '' TERM; exec 3> alive; sleep 40 & echo up; wait"])
                process.expect("up")
                with self.assertRaises(CommandTimeout) as caught:
                    process.wait(0)
                self.assertEqual(caught.exception.stdout, "up\\n")
                self.assertTrue(all_ended())

            def test_sigterm_comes_first(self):
                script = "trap 'echo tidied; exit 3' TERM; echo up; while :; do sleep 0.01; done"
                process = self.spawn(["sh", "-c", script])
                process.expect("up")
                with self.assertRaises(CommandTimeout) as caught:
                    process.wait(0)
                self.assertEqual(caught.exception.stdout, "up\\ntidied\\n")

            def test_what_a_command_left_in_its_group_ends_with_the_sandbox(self):
                all_ended = self.watch()
                with Sandbox() as inner:
                    inner.run(["sh", "-c", 'exec 3> "$0"; sleep 100 &', self.repo / "alive"], check=True)
                self.assertTrue(all_ended())

            def test_background_process_holds_up_nothing(self):
                self.assertExit(self.run_command(["sh", "-c", "while echo . >&2; do sleep 0.1; done &"]))

            def test_terminal(self):
                with self.assertRaisesRegex(RuntimeError, "tty=True is unavailable"):
                    self.spawn(["true"], tty=True)
            """,
            "--buffer",
        )
        self.assertRegex(result.stderr, r"Ran 8 tests.*\n\nOK\n\Z")
        self.assertEqual(result.stderr.count("commands run without isolation"), 1, result.stderr)
        self.assertEqual(self.kept(), [])

    def test_required_isolation_is_an_error(self):
        result = self.run_suite("def test_it(self): print('ran')", SKYREACH_ISOLATION="required")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("RuntimeError: isolation is required", result.stderr)
