import os
import time

while not os.path.exists("go"):
    time.sleep(0.01)
print("x\n" * 200_000 + "last\nwords", flush=True)
open("printed", "w").close()
time.sleep(120)
