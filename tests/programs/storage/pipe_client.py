"""A run whose command passes its stdout to a server, and then hangs."""

import sys

from skyreach_testkit import Sandbox

ADDRESS = ...
CLIENT = """
import os, signal, socket, sys
server = socket.socket(socket.AF_UNIX); server.connect(sys.argv[1])
socket.send_fds(server, [b"."], [1]); server.recv(1)
with open("new", "w") as file: print(os.getpid(), file=file)
os.rename("new", "pids"); signal.pause()
"""

with Sandbox("doomed") as box:
    box.run([sys.executable, "-c", CLIENT, ADDRESS])
