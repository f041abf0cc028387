import os

from skyreach_testkit import Sandbox

for _ in range(2):
    with Sandbox() as box:
        assert "Permission denied" in box.run(["cat", os.path.expanduser("~/.ssh/id")]).stderr
    # Each number that the kit may still hold is now another file's.
    null = os.open(os.devnull, os.O_RDWR)
    taken = [os.dup2(null, fd) for fd in range(3, 100) if fd != null]
with Sandbox() as box:
    box.run(["true"], check=True)
assert all(os.path.samestat(os.fstat(fd), os.stat(os.devnull)) for fd in taken)
print("done")
