import errno
import os
import sys

sys.modules.update(dict.fromkeys(["ctypes", "fcntl", "pty", "termios"]))


def without_proc(function):
    def guarded(path=".", *args, **options):
        if str(path).startswith("/proc"):
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", path)
        return function(path, *args, **options)

    return guarded


# It checks which of these functions it has, by their identity.
import shutil  # noqa: F401

for name in ("open", "listdir", "readlink"):
    setattr(os, name, without_proc(getattr(os, name)))

import select

from skyreach_testkit import SandboxTestCase


class Case(SandboxTestCase):
    def watch(self):
        """A pipe that reaches its end when the last process that writes to it does."""
        os.mkfifo(self.repo / "alive")
        fd = os.open(self.repo / "alive", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, fd)
        return lambda: select.select([fd], [], [], 30)[0] and os.read(fd, 1) == b""
