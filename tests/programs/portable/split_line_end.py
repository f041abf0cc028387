import sys

for half in (b"a\r", b"\nb\r"):
    sys.stdout.buffer.write(half)
    sys.stdout.flush()
    input()
