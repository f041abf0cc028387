import os
import resource
import threading
import time

from skyreach_testkit import Sandbox

CALL = ...
failed, real_sleep = threading.Event(), time.sleep


def sleep(seconds):
    """The stubs' threads pause before they try again."""
    if threading.current_thread().name == "skyreach-stubs":
        failed.set()
    real_sleep(seconds)


time.sleep = sleep
# These fill the room under the limit. With a lower one, poll() would refuse the streams.
fillers = [os.dup(1) for _ in range(8)]
with Sandbox(timeout=20) as box:
    box.stub("tool").on(stdout="answered ")
    program = box.spawn(["sh", "-c", f"read line; {CALL}; {CALL}"])
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(fillers), limits[1]))
    program.send_line("go")
    assert failed.wait(20)
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    print(program.wait().stdout)
