import os
import sys
import unittest

from skyreach_testkit import Sandbox
from tests.programs.runners.shared.server import serve


def alarm(frame, event, _):
    if frame.f_code is Sandbox.__exit__.__code__:
        raise TimeoutError("alarm")


class A(unittest.TestCase):
    def test_1(self):
        with Sandbox("alarmed") as box:
            A.pid = serve(box).pid
            sys.settrace(alarm)

    def test_2(self):
        self.assertRaises(ProcessLookupError, os.kill, A.pid, 0)
