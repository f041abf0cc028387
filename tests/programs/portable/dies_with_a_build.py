import os

from skyreach_testkit import Layout, Sandbox


def make(box):
    box.write("made", "")


with Sandbox(layout=Layout.from_build(make)):
    os._exit(9)
