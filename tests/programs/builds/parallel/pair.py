import os
import time
from pathlib import Path

from tests.programs.builds.suite import Case

HERE = Path(__file__).parent


def until(is_done):
    deadline = time.monotonic() + 60
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def meet(name="start"):
    name = f"{os.environ.get('RUN', '')}{name}"
    (HERE / f"{name}.{os.getpid()}").touch()
    until(lambda: len(list(HERE.glob(f"{name}.*"))) >= 2)


class Pair(Case):
    def test_a(self):
        meet()
        body(self, "a")  # noqa: F821 (each test appends its own)

    def test_b(self):
        meet()
        body(self, "b")  # noqa: F821 (each test appends its own)
