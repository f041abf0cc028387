import sys

from skyreach_testkit.storage import base

print(flush=True)
sys.stdin.read()
for _ in range(15):
    base.allocate(sys.argv[1], "suite", sys.argv[2], 30)
