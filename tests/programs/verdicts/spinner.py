import os
import time

for step in ("Resolving", "Fetching"):
    for _ in range(20 if step == "Resolving" else 10**6):
        print("\r\x1b[K" + step, os.urandom(2).hex(), end="", flush=True)
        time.sleep(0.01)
