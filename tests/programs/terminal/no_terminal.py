import sys

import skyreach_testkit

with skyreach_testkit.Sandbox() as box:
    print(box.run(["sh", "-c", ": </dev/tty"]).exit_code > 0, box.spawn(["true"]).wait().text)
print(*[name for name in sys.modules if ".terminal." in name])
