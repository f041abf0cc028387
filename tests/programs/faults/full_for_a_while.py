import contextlib
import os

from skyreach_testkit import Sandbox
from skyreach_testkit.cli import main
from tests.programs.faults.small_disk import fill

with contextlib.suppress(AssertionError), Sandbox() as sandbox:
    sandbox.run(["true"])
    fill()
    sandbox.run(["echo", "x" * 9000])
    os.unlink("disk/filler")
    raise AssertionError
main(["show"])
