from skyreach_testkit import Sandbox


def tool(sandbox):
    pass


def wanted(sandbox):
    sandbox.build_once(tool)
    sandbox.keep("to look at it")


def unwanted(sandbox):
    pass


with Sandbox() as box:
    box.build_once(wanted)
    box.build_once(unwanted)
