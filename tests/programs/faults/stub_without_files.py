import os
import resource
import socket
import threading

from skyreach_testkit import Sandbox

failed, real_accept = threading.Event(), socket.socket.accept


def accept(listener):
    try:
        return real_accept(listener)
    except OSError:
        failed.set()
        raise


socket.socket.accept = accept
# These fill the room under the limit. With a lower one, poll() would refuse the streams.
fillers = [os.dup(1) for _ in range(8)]
with Sandbox(timeout=20) as box:
    box.stub("tool").on(stdout="answered ")
    program = box.spawn(["sh", "-c", "read line; tool; tool"])
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(fillers), limits[1]))
    program.send_line("go")
    assert failed.wait(20)
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    print(program.wait().stdout)
