import multiprocessing
import os
import signal

from skyreach_testkit import Sandbox
from tests.programs.storage.watched import unused


def work(_):
    with Sandbox() as box:
        box.build_once(unused)
    return signal.getsignal(signal.SIGTERM) == signal.SIG_DFL and os._exit.__module__ == "posix"


if __name__ == "__main__":
    for method in ("fork", "fork", "spawn"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            assert all(pool.map(work, range(4)))
    print("done", flush=True)
    input()
