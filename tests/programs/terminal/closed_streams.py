import os

import skyreach_testkit

report = os.dup(1)
with skyreach_testkit.Sandbox() as box:
    box.run(["true"])
    os.close(0), os.close(1)
    text = box.run(["sh", "-c", "echo hi >/dev/tty"], tty=["stderr"]).text
os.dup2(report, 1)  # Only now, since the open sandbox may have taken that number.
print(text)
