import os
import subprocess
import sys


def body(case, name):
    case.run_tool()
    if name == "a" and "INNER" not in os.environ:
        inner = [sys.executable, "-m", "unittest", "test_it.Pair.test_a"]
        subprocess.run(inner, env={**os.environ, "INNER": "1"}, check=True)
