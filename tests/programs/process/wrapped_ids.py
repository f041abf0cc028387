"""As process 1 of a namespace of its own, this chooses the ids, and has them wrap around in mid-test."""

import os
import threading
from pathlib import Path

from skyreach_testkit import Sandbox

assert os.getpid() == 1


def go_on_after(last):
    Path("/proc/sys/kernel/ns_last_pid").write_text(str(last))


for threads, last in ((0, 450), (2000, 5010)):  # Part of the way round, and all of it.
    go_on_after(5000)
    with Sandbox(isolation=None) as box:
        box.run(["true"])
        for _ in range(threads):
            threading.Thread(target=int).start()
        go_on_after(400)
        daemon = int(box.run(["sh", "-c", "setsid sleep 100 & echo $!"]).stdout)
        go_on_after(last)
    assert os.waitpid(daemon, os.WNOHANG)[0] == daemon, f"it survived after {threads} threads"
print("done")
