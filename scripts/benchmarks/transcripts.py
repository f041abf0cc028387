"""40 cram files of 8 commands, here with isolation on and under prysk"""

import importlib.util
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from .timing import compare, medians, state

SUITE = """
from skyreach_testkit import Isolation, Layout, SandboxTestCase

class Cases(SandboxTestCase):
    layout = Layout()
    isolation = Isolation(required=True)
    transcript_files = ["*.t"]
"""
TRANSCRIPT = """\
  $ mkdir notes
  $ printf 'rope\\nmap\\n' > notes/list
  $ sort notes/list
  map
  rope
  $ wc -l < notes/list
  \\s*2 (re)
  $ grep lamp notes/list
  [1]
  $ ls notes
  l* (glob)
  $ {program}
  done
  $ rm -r notes
"""
PROGRAMS = {"small tools only": "echo done", "one starts Python": f"'{sys.executable}' -c 'print(\"done\")'"}


def run(rounds: int) -> None:
    if not importlib.util.find_spec("prysk"):
        state("prysk", "not installed")
        return
    env = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    for label, program in PROGRAMS.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "pyproject.toml").touch()
            Path(folder, "test_cases.py").write_text(SUITE)
            for number in range(40):
                Path(folder, f"{number}.t").write_text(TRANSCRIPT.format(program=program))
            start = partial(subprocess.run, cwd=folder, env=env, check=True, capture_output=True)
            works = [
                partial(start, [sys.executable, "-m", *words]) for words in (["unittest"], ["prysk", "."])
            ]
            # Each round is two whole suites.
            compare(f"40 transcripts, {label}", *medians(max(rounds // 25, 3), *works))
