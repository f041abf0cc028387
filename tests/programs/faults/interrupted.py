import os
import signal
import sys
import unittest

from skyreach_testkit import SandboxTestCase


class Daemon(SandboxTestCase):
    def test_it(self):
        file = f"{os.getcwd()}/out/{call}.pid"
        self.run_command(["sh", "-c", "setsid sleep 100 >&- 2>&- & echo $! > $0", file])
        self.addCleanup(sys.setprofile, count)

    isolation = None


def count(frame, event, _, calls=[0]):
    calls[0] += event == "call" and "skyreach_testkit" in frame.f_code.co_filename
    if calls[0] == int(call):
        sys.setprofile(None)
        print("pressed", flush=True)
        signal.raise_signal(signal.SIGINT)


# A forked child for each call, so that the kit is imported only once.
for call in sys.argv[1:]:
    if os.fork() == 0:
        for fd, stream in ((1, "stdout"), (2, "stderr")):
            os.dup2(os.open(f"out/{call}.{stream}", os.O_WRONLY | os.O_CREAT), fd)
        unittest.main(argv=["interrupted"])
    os.wait()
