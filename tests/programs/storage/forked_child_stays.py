import os

from skyreach_testkit import Sandbox
from tests.programs.storage.watched import hang

with Sandbox("doomed") as box:
    hang(box)
    if not os.fork():
        print(input(), flush=True)
    os._exit(0)
