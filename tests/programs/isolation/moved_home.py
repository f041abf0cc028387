import os

from skyreach_testkit import Sandbox

HOME = ...
MODULE = ...
KEY = ...
os.environ["HOME"] = HOME
with Sandbox() as box:
    box.run(["cat", MODULE], check=True)
    assert "Permission denied" in box.run(["cat", KEY]).stderr
print("done")
