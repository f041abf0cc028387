import sys
import time

from skyreach_testkit import Sandbox

time.clock_gettime_ns = lambda _: 1758158762762000000
print(flush=True)
sys.stdin.read()
for _ in range(25):
    with Sandbox("same", suite="suite") as box:
        print(box.path)
