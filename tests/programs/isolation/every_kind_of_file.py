import os
import socket

os.makedirs("a/b"), open("a/f", "w").close(), os.truncate("a/f", 9), os.mkfifo("fifo")
os.link("a/f", "hard"), os.symlink("a", "soft"), socket.socket(socket.AF_UNIX).bind("socket")
os.rename("a", os.environ["HOME"] + "/a"), os.rename("hard", os.environ["TMPDIR"] + "/hard")
for name in ("null", "zero", "full", "urandom"):
    open("/dev/" + name, "r+b", 0).close()
os.openpty()
