import sys
import sysconfig
import unittest  # noqa: F401 (while the platform is the real one)

USER_BASE = ...
sysconfig.get_path("scripts")
sys.platform, sys._framework = "darwin", "Python"
from skyreach_testkit import Sandbox

with Sandbox(isolation=None) as box:
    result = box.run(["sh", "-c", "echo $LC_ALL $PYTHONUSERBASE; git config credential.helper"])
    box.assert_exit(result, stdout=f"en_US.UTF-8 {USER_BASE}\n\n")
    print("done")
