import os

from skyreach_testkit import Sandbox
from tests.programs.storage.watched import unused

for _ in range(3):
    with Sandbox() as box:
        box.run(["true"])
        box.build_once(unused)
try:
    os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    print("no children", flush=True)
input()
