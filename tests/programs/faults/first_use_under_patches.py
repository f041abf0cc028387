import subprocess
import sys
from unittest import mock

import skyreach_testkit
from skyreach_testkit import Sandbox

assert "skyreach_testkit.session.launcher" not in sys.modules
started = []


class Spy(subprocess.Popen):
    def __init__(self, args, **options):
        started.append(args)
        super().__init__(args, **options)


def use_the_kit(script):
    with Sandbox() as box:
        result = box.run(["sh", "-c", f"{script}; echo one two"])
        box.assert_exit(result, stdout=skyreach_testkit.Contains("two"))
        box.assert_shape({}, {"key": skyreach_testkit.ABSENT})


# What these import is forgotten after each.
for _ in range(2):
    with mock.patch.dict(sys.modules):
        use_the_kit("true")
with mock.patch("subprocess.Popen", Spy):
    use_the_kit("true")
assert len(started) == 1, started
# To identify a process that hides, the kit starts one of its own.
use_the_kit("env -i $(command -v setsid) sh -c 'sleep 100 &' >/dev/null 2>&1")
assert len(started) == 1, started
print("done")
