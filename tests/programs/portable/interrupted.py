import signal
import sys
import threading
import time

from skyreach_testkit import Sandbox
from tests.support import is_running

PARENT = ...


def press():
    while not (box.path / "ids").exists():
        time.sleep(0.01)
    signal.raise_signal(signal.SIGINT)


signal.signal(signal.SIGINT, signal.default_int_handler)
with Sandbox() as box:
    threading.Thread(target=press).start()
    try:
        box.run([sys.executable, "-c", PARENT, "stay"], timeout=None)
    except KeyboardInterrupt:
        while any(map(is_running, (box.path / "ids").read_text().split())):
            time.sleep(0.01)
        print("done")
