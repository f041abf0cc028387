from tests.programs.builds.parallel.pair import meet
from tests.programs.builds.suite import tool


def body(case, name):
    if name == "a":
        (case.build_once(tool) / "tool").chmod(0o644)
    meet("changed")
    if name == "b":
        case.run_tool()
