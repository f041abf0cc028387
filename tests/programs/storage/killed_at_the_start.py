import os
from unittest import mock

from skyreach_testkit import Sandbox
from skyreach_testkit.process.job import Child
from tests.programs.storage.watched import HANG, used

# As if the run were killed before it could tell the watcher the program's id.
with Sandbox("doomed") as box, mock.patch.object(Child, "watch", return_value=()):
    box.build_once(used)
    box.run(["env", "-i", f"PATH={os.environ['PATH']}", "sh", "-c", HANG])
