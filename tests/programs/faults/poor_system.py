import os
import sys
import unittest

sys.modules.update(ctypes=None, fcntl=None, pty=None, termios=None)


def refuse_proc(event, args):
    if event in ("open", "os.listdir", "os.scandir") and str(args[0]).startswith("/proc"):
        raise FileNotFoundError(args[0])


def readlink(path, *, real=os.readlink, **options):
    refuse_proc("open", [path])
    return real(path, **options)


sys.addaudithook(refuse_proc)
os.readlink = readlink
unittest.main("tests.test_example")
