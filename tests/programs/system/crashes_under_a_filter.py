import signal
import sys
import warnings

from skyreach_testkit import Sandbox, SandboxWarning

with Sandbox(project_root=".") as sandbox, warnings.catch_warnings():
    warnings.simplefilter(sys.argv[1], SandboxWarning)
    sandbox.run(["sh", "-c", f"ulimit -c 0; kill -{signal.SIGSEGV:d} $$"])
