"""An exception from a signal's handler, at any moment, leaves no lock held and no process alive."""

import os
import signal
import subprocess
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from skyreach_testkit.system.signals import signals_held
from tests.process.running import ProcessCase, needs_proc


class RandomAlarms(ProcessCase):
    @needs_proc
    def test_each_sandbox_closes_and_leaves_nothing_behind(self):
        result = self.python(str(Path(__file__).with_name("alarmed.py")), "27", "25")
        self.assertEqual(result.stdout, "{'clean': 25}\n", result.stderr)


class HoldingSignals(unittest.TestCase):
    def setUp(self):
        if threading.current_thread() is not threading.main_thread():
            self.skipTest("only the main thread runs handlers")
        self.heard = []
        for number in (signal.SIGINT, signal.SIGUSR1, signal.SIGUSR2):
            self.addCleanup(signal.signal, number, signal.signal(number, self.hear))

    def hear(self, number, frame):
        self.heard.append(number)
        raise ZeroDivisionError

    def test_each_handler_runs_after_the_outermost_block_even_if_one_raises(self):
        with self.assertRaises(ZeroDivisionError), signals_held():
            with signals_held():
                signal.raise_signal(signal.SIGUSR2)
                signal.raise_signal(signal.SIGUSR1)
            self.heard.append("the end")
        self.assertEqual(self.heard, ["the end", signal.SIGUSR2, signal.SIGUSR1])

    def test_a_second_ctrl_c_is_not_held(self):
        with self.assertRaises(ZeroDivisionError), signals_held(), signals_held():
            signal.raise_signal(signal.SIGINT)
            self.heard.append("between")
            signal.raise_signal(signal.SIGINT)
            self.heard.append("too late")
        self.assertEqual(self.heard, ["between", signal.SIGINT])

    def test_a_handler_that_was_set_meanwhile_stays(self):
        with signals_held():
            signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        self.assertEqual(signal.getsignal(signal.SIGUSR1), signal.SIG_IGN)


class IgnoredSignals(ProcessCase):
    def test_no_command_inherits_one_and_those_of_the_main_thread_need_no_fork_for_that(self):
        self.addCleanup(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_IGN))
        box = self.sandbox(isolation=None)  # So that its commands may signal this process.
        args = ["sh", "-c", f"kill -HUP {os.getpid()}; kill -HUP $$"]
        with mock.patch("subprocess.Popen", wraps=subprocess.Popen) as popen:
            codes = [box.run(args).exit_code, box.spawn(args).wait().exit_code]
        self.assertEqual([call.kwargs["preexec_fn"] for call in popen.call_args_list], [None, None])
        self.assertEqual(signal.getsignal(signal.SIGHUP), signal.SIG_IGN)
        with ThreadPoolExecutor() as pool:
            codes.append(pool.submit(box.run, args).result().exit_code)
        self.assertEqual(codes, [-signal.SIGHUP] * 3)
