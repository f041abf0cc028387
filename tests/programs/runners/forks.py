import os
import subprocess
import sys

from skyreach_testkit import Sandbox

with Sandbox() as sandbox:
    daemon = sandbox.spawn(["cat"])
    if not os.fork():
        try:
            sandbox.run(["true"])
        except RuntimeError as error:
            print(error)
        sys.exit()
    os.wait()
    daemon.send_line("alive")
    daemon.expect("alive")
    subprocess.run([sys.executable, "-m", "skyreach_testkit", "clean"])
