import os

from skyreach_testkit import Sandbox
from tests.programs.storage.watched import HANG, used

with Sandbox("doomed") as box:
    # So much output can only have been written once the kit is carrying it, and so knows the program.
    HANG = f"head -c 1000000 /dev/zero; {HANG}"
    box.build_once(used)
    box.run(["env", "-i", f"PATH={os.environ['PATH']}", "sh", "-c", HANG])
