import os  # noqa: F401
import subprocess
from pathlib import Path  # noqa: F401
from unittest import mock  # noqa: F401

from skyreach_testkit import Sandbox
from skyreach_testkit.isolation.landlock import Ruleset  # noqa: F401
from tests.support import is_running

DAEMON = ...


def survivors(folder):
    with Sandbox(project_root=folder) as sandbox:
        sandbox.run(["sh", "-c", DAEMON], check=True)
        daemon = int((sandbox.path / "daemon.pid").read_text())
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=sandbox.path, env={})
    print("daemon:", is_running(daemon), "child:", is_running(child.pid))
    child.communicate()
    return daemon
