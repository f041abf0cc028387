import os
import subprocess
import sys


def body(case, name):
    case.run_tool()
    if name == "a" and "RUN" not in os.environ:
        again = [sys.executable, "-m", "pytest", "-p", "xdist.plugin", "-n", "2", "--testrunuid", "same"]
        subprocess.run(again, env={**os.environ, "RUN": "inner"}, check=True)
