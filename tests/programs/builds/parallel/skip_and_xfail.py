import pytest

from tests.programs.builds.parallel.pair import meet
from tests.programs.builds.suite import tool


def a(sandbox):
    tool(sandbox)
    pytest.skip("no compiler")


def b(sandbox):
    tool(sandbox)
    pytest.xfail("a known bug")


def body(case, name):
    if name == "a":
        with pytest.raises(pytest.skip.Exception):
            case.build_once(a)
    else:
        with pytest.raises(pytest.xfail.Exception):
            case.build_once(b)
    meet("built")
    case.build_once(b if name == "a" else a)
