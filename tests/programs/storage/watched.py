import os  # noqa: F401
import subprocess  # noqa: F401
import time
import warnings
from unittest import mock  # noqa: F401

from skyreach_testkit import Sandbox, SandboxTestCase  # noqa: F401

warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
HANG = "trap '' TERM INT; setsid sleep 100 & echo $$ $! > new; mv new pids; exec sleep 100"


def used(sandbox):
    pass


def unused(sandbox):
    pass


def hang(box):
    with Sandbox("earlier") as earlier:
        earlier.build_once(unused)
    box.build_once(used)
    process = box.spawn(["sh", "-c", HANG])
    while not (box.path / "pids").exists():
        time.sleep(0.01)
    return process
