import os
import tempfile
from unittest import mock

from skyreach_testkit import Sandbox

usual = os.environ["TMPDIR"]
with Sandbox() as sandbox, mock.patch.dict(os.environ, TMPDIR=str(sandbox.path)):
    sandbox.run(["true"])
assert tempfile.gettempdir() == usual, tempfile.gettempdir()
print("done")
