import os

from skyreach_testkit import Sandbox
from tests.programs.faults.small_disk import fill

fill()
try:
    Sandbox().__enter__()
except OSError as error:
    print(error)
os.unlink("disk/filler")
with Sandbox():
    print(open("disk/base/.gitignore").read())
