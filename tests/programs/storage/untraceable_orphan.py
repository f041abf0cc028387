import os

from skyreach_testkit import Sandbox
from tests.programs.storage.watched import used

with Sandbox("doomed") as box:
    box.build_once(used)
    box.run(["sh", "-c", "env -i sleep 100 >/dev/null 2>&1 & echo $! > new"])
    os.rename(box.path / "new", box.path / "pids")
    input()
