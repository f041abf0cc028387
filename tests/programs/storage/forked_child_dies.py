import os

from skyreach_testkit import Sandbox
from tests.programs.storage.watched import hang

with Sandbox("parent") as parent:
    cat = parent.spawn(["cat"])
    if not os.fork():
        with Sandbox("doomed") as box:
            hang(box)
            print(os.getpid(), flush=True)
            os._exit(0)
    os.wait()
    input()
    cat.send_line("alive")
    cat.expect("alive")
