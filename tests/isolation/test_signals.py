"""Commands signal their own sandbox's processes, and no others. Each target is one that the test started."""

import os
import signal
import threading
import unittest

from skyreach_testkit import Isolation
from tests.isolation.test_isolation_modes import ModeCase
from tests.process.running import in_background
from tests.support import landlock_abi, needs_program, sh


@unittest.skipUnless(landlock_abi() >= 6, "needs Landlock ABI 6 (Linux 6.12)")
class Signals(ModeCase):
    def test_a_stale_id_ends_neither_a_bystander_nor_another_sandboxs_process(self):
        bystander, neighbour = self.bystander(), self.sandbox().spawn(["cat"])
        sandbox = self.sandbox()
        for pid in (bystander.pid, neighbour.pid):
            self.assertIn("not permitted", sh(sandbox, f"kill -KILL {pid}").stderr)
        self.assertRunning({"bystander": bystander.pid, "neighbour": neighbour.pid})

    def test_the_tests_own_process_is_out_of_reach_and_can_still_signal_everything(self):
        sandbox, bystander = self.sandbox(), self.bystander()
        self.assertIn("not permitted", sh(sandbox, f"kill -0 {os.getpid()}").stderr)
        process = sandbox.spawn(["cat"])
        for pid in (process.pid, bystander.pid):
            os.kill(pid, signal.SIGTERM)
        self.assertEqual([process.wait().returncode, bystander.wait()], [-signal.SIGTERM] * 2)

    @needs_program("setsid")
    def test_old_and_new_commands_reach_each_other_whatever_was_granted_in_between(self):
        sandbox = self.sandbox(isolation=Isolation(allow_read=["~/.config/late"]))
        sh(sandbox, in_background("own_session"), check=True)
        daemon = self.pids(sandbox.path)["own_session"]
        old = sandbox.spawn(["sh", "-c", "read pid; kill $pid"])
        late = self.write(self.home / ".config/late", "")
        sh(sandbox, f'cat "$1" && kill {daemon}', late, check=True)
        new = sandbox.spawn(["cat"])
        old.send_line(str(new.pid))
        self.assertEqual([old.wait().returncode, new.wait().returncode], [0, -signal.SIGTERM])

    def test_allow_signals_lifts_it_and_so_does_turning_isolation_off(self):
        for policy in (Isolation(allow_signals=True), None):
            bystander = self.bystander()
            sh(self.sandbox(isolation=policy), f"kill {bystander.pid}", check=True)
            self.assertEqual(bystander.wait(), -signal.SIGTERM)

    def test_the_advice_names_it_unless_it_is_set(self):
        asks = ["sh", "-c", f"kill -0 {self.bystander().pid}; echo stopped"]
        self.assertIn("allow_signals=True", self.report_of_failure(lambda box: box.run(asks)))
        policy = Isolation(allow_signals=True)
        report = self.report_of_failure(lambda box: box.run(["touch", self.project / "a"]), isolation=policy)
        self.assertIn("allow_write", report)
        self.assertNotIn("allow_signals", report)

    def test_an_older_kernel_meets_required_in_silence(self):
        script = f"kill -0 {self.bystander().pid}"
        for abi, is_refused in ((3, False), (5, False), (6, True)):
            with self.subTest(abi), self.kernel(abi):
                result = sh(self.sandbox(isolation=Isolation(required=True)), script)
                self.assertEqual((result.exit_code != 0, self.said.getvalue()), (is_refused, ""))

    def test_no_thread_is_left(self):
        before = set(threading.enumerate())
        with self.new_sandbox() as sandbox:
            sandbox.run(["true"])
        self.assertLessEqual(set(threading.enumerate()), before)
