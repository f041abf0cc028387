from skyreach_testkit import Layout, Sandbox


def needed(sandbox):
    pass


def unneeded(sandbox):
    pass


with Sandbox("passing", layout=Layout.from_build(unneeded)):
    pass
with Sandbox("copy", layout=Layout.from_build(needed)) as box:
    box.keep("to look at it")
