"""Runs itself in an isolated sandbox until the kernel refuses, and prints how deep that went."""

import contextlib
import os
import sys
import threading

import skyreach_testkit
from skyreach_testkit import Isolation, Sandbox
from skyreach_testkit.isolation import landlock


def count_free_layers():
    ruleset = landlock.outer_ruleset(refuse_signals=False)
    count = 0
    with contextlib.suppress(OSError):
        while True:
            ruleset.restrict_this_thread()
            count += 1
    print(count, "layers were free")


depth = int(sys.argv[1]) if sys.argv[1:] else 0
if not depth:
    counter = threading.Thread(target=count_free_layers)
    counter.start()
    counter.join()
project = os.path.dirname(__file__)
env = {"PYTHONPATH": os.path.dirname(skyreach_testkit.__path__[0]), "TEST_REPO_BASE": f"{project}/b{depth}"}
policy = Isolation(allow_write=[project], deny_read=[], required=True)
with Sandbox(project_root=project, isolation=policy) as box:
    try:
        print(box.run([sys.executable, __file__, str(depth + 1)], env=env, check=True).stdout, end="")
    except RuntimeError as error:
        assert "Landlock refused" in str(error), error
        print(depth, "deep")
