import sys

from skyreach_testkit import Sandbox

with Sandbox("live", suite="suite"):
    print(flush=True)
    sys.stdin.read()
