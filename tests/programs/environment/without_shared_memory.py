import os
import subprocess

from skyreach_testkit import Sandbox

subprocess.run(["mount", "-t", "tmpfs", "-o", "ro", "none", "/dev/shm"], check=True)
with Sandbox("a test with an ordinary name, in a project of some depth") as box:
    box.run(["tmux", "-f", "/dev/null", "new", "-d", "sleep", "100"], check=True)
    socket = box.run(["tmux", "display", "-p", "#{socket_path}"], check=True).stdout.strip()
    assert os.path.exists(socket)
assert not os.path.exists(os.path.dirname(os.path.dirname(socket)))
print("done")
