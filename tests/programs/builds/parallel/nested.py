from skyreach_testkit import Isolation
from tests.programs.builds.parallel.pair import Pair, meet
from tests.programs.builds.suite import tool


def outer(sandbox):
    sandbox.write("run", f"#!/bin/sh\nexec {sandbox.build_once(tool)}/tool")


Pair.isolation = Isolation(deny_read=["/"])


def body(case, name):
    case.assertSnapshot(case.run_command([case.build_once(outer) / "run"], check=True).stdout)
    meet("end")
