import contextlib
import os
import subprocess

from skyreach_testkit import Sandbox  # noqa: F401
from skyreach_testkit.cli import main  # noqa: F401

os.mkdir("disk")
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "none", "disk"], check=True)
os.environ["TEST_REPO_BASE"] = "disk/base"


def fill():
    with contextlib.suppress(OSError), open("disk/filler", "wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
