import gc
import os
import signal
import sys
import threading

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
