import contextlib
import json

from skyreach_testkit import Sandbox
from skyreach_testkit.cli import main
from tests.programs.faults.small_disk import fill

with contextlib.suppress(AssertionError), Sandbox() as sandbox:
    sandbox.run(["echo", "first"])
    fill()
    for _ in range(5):
        assert sandbox.run(["echo", "x" * 3000]).exit_code == 0
        json.load(open(f"{sandbox.path}.kit/record.json"))
    raise AssertionError
main(["list", "--json"])
