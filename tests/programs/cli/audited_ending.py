import sys

from skyreach_testkit import Layout, Sandbox

with Sandbox(layout=Layout({"one.txt": "a"})) as sandbox:
    sandbox.write("two.txt", "b")
    sandbox.run(["true"])
    sys.addaudithook(lambda event, args: event == "open" and print(args[0]))
    assert sys.argv[1] == "pass"
