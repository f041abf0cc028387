"""After the last sandbox closes, nothing of the kit runs in the test's process."""

from tests.support import ScratchCase

USES_TWO_SANDBOXES = """
import gc, os, signal, sys, threading

hooks = []
sys.addaudithook(lambda event, _: event == "sys.addaudithook" and hooks.append(event))
signal.signal(signal.SIGALRM, lambda *_: None)

def state():
    return os.putenv, os.unsetenv, gc.isenabled(), list(map(signal.getsignal, signal.valid_signals()))

before = state()
from skyreach_testkit import Sandbox

with Sandbox(project_root=".") as outer:
    with Sandbox(project_root=".") as inner:
        inner.stub("tool").on()
        inner.run(["tool"], check=True)
        inner.spawn(["cat"])
    outer.run(["sh", "-c", "sleep 100 &"], check=True)

assert state() == before, (state(), before)
assert not hooks, hooks
for thread in set(threading.enumerate()) - {threading.main_thread()}:
    thread.join(10)  # One that has just given its result may not have returned yet.
    assert not thread.is_alive(), thread
"""


class AfterTheLastSandbox(ScratchCase):
    def test_no_hook_wrapper_handler_or_thread_is_left(self):
        result = self.python("-c", USES_TWO_SANDBOXES)
        self.assertEqual(result.returncode, 0, result.stderr)
