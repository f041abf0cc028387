import functools

from tests.programs.builds.parallel.pair import meet
from tests.programs.builds.suite import tool


def write(name, sandbox):
    sandbox.build_once(tool)
    sandbox.write("name", name)


def body(case, name):
    def closure(sandbox):
        write(name, sandbox)

    for function in (closure, functools.partial(write, name), lambda sandbox: write(name, sandbox)):
        case.assertEqual((case.build_once(function) / "name").read_text(), name)
    meet("end")
