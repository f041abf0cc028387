import sys

from skyreach_testkit import Sandbox

PARENT = ...
with Sandbox() as box:
    process = box.spawn([sys.executable, "-c", PARENT, "stay"])
    process.expect("\n")
    print(process.stdout, end="", flush=True)
    sys.stdin.read()
