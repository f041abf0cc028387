"""Ctrl-C during a command ends it and keeps the sandbox, under each runner."""

import os
import signal
import subprocess
import sys
import threading

from tests.runners.test_outcomes import OutcomeCase
from tests.support import PYTHON, is_running, needs_module, program

SETTINGS_FOR_SLOW = program("runners/slow_settings.py")


class CtrlC(OutcomeCase):
    def interrupt(self, *runner, test="def test_slow(self): self.wait()", extra=""):
        os.mkfifo(self.project / "started")
        base = "IsolatedAsyncioTestCase" if test.startswith("async") else "TestCase"
        case = f"class Slow(Waiting, unittest.{base}):\n    {test or 'pass'}\n"
        self.write("test_slow.py", program("runners/slow.py") + case + extra)
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(
            [PYTHON, "-m", *runner], cwd=self.project, env=self.environment(), **streams
        ) as suite:
            pid = int((self.project / "started").read_text())
            suite.send_signal(signal.SIGINT)
            watchdog = threading.Timer(30, suite.kill)
            watchdog.start()
            report = ""
            for line in suite.stdout:
                report += line
                # On 3.10, IsolatedAsyncioTestCase waits for a second Ctrl-C, with or without the kit.
                if line.startswith("Look inside") and "async" in test and sys.version_info < (3, 11):
                    suite.kill()
            watchdog.cancel()
        if is_running(pid):
            os.kill(pid, signal.SIGKILL)
            self.fail(f"the command was left running:\n{report}")
        if sys.version_info >= (3, 11):
            self.assertNotEqual(suite.returncode, -signal.SIGKILL, report)
        self.assertEqual(self.slugs(), ["slow"])
        self.assertIn(f"Sandbox preserved at {self.kept()[0]}/", report)
        self.assertRegex(report, r"\[(interrupted|ended) .*after")
        return report

    def test_under_unittest(self):
        self.assertIn("[interrupted after", self.interrupt("unittest"))

    def test_in_a_coroutine(self):
        self.interrupt("unittest", test="async def test_slow(self): self.wait()")

    def test_in_a_thread_that_a_coroutine_awaits(self):
        self.interrupt("unittest", test="async def test_slow(self): await asyncio.to_thread(self.wait)")

    @needs_module("pytest")
    def test_under_pytest(self):
        self.assertIn("[interrupted after", self.interrupt("pytest"))

    @needs_module("pytest")
    def test_under_the_fixture(self):
        self.write("conftest.py", SETTINGS_FOR_SLOW)
        test = "def test_slow(sandbox): sandbox.run(entry=SLOW)"
        self.interrupt("pytest", test="", extra=test)
