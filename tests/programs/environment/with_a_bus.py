import os
import subprocess

from skyreach_testkit import Sandbox

subprocess.run(["mount", "-t", "tmpfs", "none", "/run"], check=True)
os.makedirs("/run/user/0/bus")
del os.environ["DBUS_SESSION_BUS_ADDRESS"]
with Sandbox() as box:
    box.run(["sh", "-c", 'test "$DBUS_SESSION_BUS_ADDRESS" = "unix:path=$XDG_RUNTIME_DIR/bus"'], check=True)
print("done")
