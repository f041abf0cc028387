import os
import subprocess
import sys

if os.fork():
    sys.exit()
print(os.getpid(), flush=True)
name, value = input().split("=")
print(subprocess.Popen(["sleep", "600"], env={name: value}).pid, flush=True)
input()
print("still here")
