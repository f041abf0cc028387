import os
import subprocess
import sys
import time

child = "import time; held = open('held', 'w'); print('ready', flush=True); time.sleep(120)"
apart = {"creationflags": 0x208} if sys.platform == "win32" else {"start_new_session": True}
options = {**apart, "env": {"SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}} if "hide" in sys.argv else {}
pipes = {"stdout": subprocess.PIPE, "stderr": sys.stderr}
started = subprocess.Popen([sys.executable, "-c", child], **pipes, **options)
started.stdout.readline()
print(os.getpid(), started.pid, flush=True)
with open("ids.new", "w") as file:
    print(os.getpid(), started.pid, file=file)
os.rename("ids.new", "ids")
if "stay" in sys.argv:
    time.sleep(120)
