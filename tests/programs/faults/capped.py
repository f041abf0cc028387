import os
import resource
import unittest  # noqa: F401

from skyreach_testkit import Layout, SandboxTestCase

MEGABYTES = ...
resource.setrlimit(resource.RLIMIT_DATA, (MEGABYTES << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def sparse(path, size):
    with open(path, "wb") as file:
        file.truncate(size)


def dig(top, name, depth):
    folder = os.open(top, os.O_RDONLY)
    for _ in range(depth):
        os.mkdir(name, dir_fd=folder)
        folder, above = os.open(name, os.O_RDONLY, dir_fd=folder), folder
        os.close(above)
    os.close(os.open("leaf", os.O_CREAT, dir_fd=folder))


def bomb(line="a{n}: &a{n} [{refs}]"):
    lines = [line.format(n=n, refs=", ".join([f"*a{n - 1}"] * 10)) for n in range(1, 10)]
    return "\n".join(["a0: &a0 {x: 1, y: 2}", *lines])


class Odd(SandboxTestCase):
    layout = Layout()
