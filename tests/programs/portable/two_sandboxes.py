import sys

from skyreach_testkit import Sandbox

for _ in range(2):
    with Sandbox() as box:
        box.run([sys.executable, "-c", ""], check=True)
