import os
import sys
import sysconfig
import unittest  # noqa: F401 (while the platform is the real one)
from unittest import mock

USER_BASE = ...
IS_NEW = ...
sysconfig.get_path("scripts")
sys.platform, sys._framework = "darwin", "Python"
APPLES = ("/usr/share/locale/C.UTF-8", "/usr/bin/xcrun")


def pretending(real):
    return lambda path: IS_NEW if path in APPLES else real(path)


with mock.patch.multiple(os.path, isdir=pretending(os.path.isdir), exists=pretending(os.path.exists)):
    from skyreach_testkit import Sandbox

with Sandbox(isolation=None) as box:
    result = box.run(["sh", "-c", "echo $LC_ALL $PYTHONUSERBASE; git config credential.helper"])
    box.assert_exit(result, stdout=f"{'C' if IS_NEW else 'en_US'}.UTF-8 {USER_BASE}\n\n")
    show = ["printenv", "CFFIXED_USER_HOME"]
    box.assert_exit(box.run(show), stdout=f"{box.home}\n")
    box.assert_exit(box.run(show, env={"HOME": "{repo}"}), stdout=f"{box.path}\n")
    cache = box.run(["sh", "-c", "echo $xcrun_db"]).stdout
    assert cache == (f"{box.path.parents[1]}/.caches/xcrun_db\n" if IS_NEW else "\n"), cache
    print("done")
