from tests.programs.builds.parallel.pair import meet


def body(case, name):
    if name == "b":
        meet("built")
    case.run_tool()
    if name == "a":
        meet("built")
    assert name == "a"
