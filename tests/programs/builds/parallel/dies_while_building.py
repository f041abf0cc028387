import os
import signal

from tests.programs.builds.parallel.pair import HERE
from tests.programs.builds.suite import tool


def fatal_at_first(sandbox):
    tool(sandbox)
    if not (HERE / "died").exists():
        (HERE / "died").touch()
        os.kill(os.getpid(), signal.SIGKILL)


def body(case, name):
    case.run_command([case.build_once(fatal_at_first) / "tool"], check=True)
