from skyreach_testkit import Sandbox


def attempt(**settings):
    with Sandbox(timeout=30, **settings) as box:
        box.assert_exit(box.run(["sh", "-c", "cat; exit 3"], input="hi"), 3, stdout="hi")
        box.assert_exit(box.spawn(["echo", "a"]).wait(), stdout="a\n")
