import os

from skyreach_testkit.cli import main

while not os.path.exists("stop"):
    assert main(["clean"]) == 0
