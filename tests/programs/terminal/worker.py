import os
import select
import time
import tty

tty.setcbreak(0)
print("ready")
os.read(0, 1)
until = time.monotonic() + 0.05
while time.monotonic() < until:
    pass
print(bool(select.select([0], [], [], 0)[0]), os.read(0, 1).decode())
