import os
from unittest import mock

from skyreach_testkit import Sandbox

patch = mock.patch.dict(os.environ, HOME="/nowhere", GIT_DIR="/nowhere")
sandbox = Sandbox()
patch.start()
with sandbox as box:
    patch.stop()
    box.assert_exit(box.run(["sh", "-c", "echo $HOME $GIT_DIR"]), stdout=f"{box.home}\n")
    print("done")
