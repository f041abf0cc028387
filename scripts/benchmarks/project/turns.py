"""A side's half of the turns: wait for the benchmark's word, run some tests, and answer with their time.

A process that has no socket runs its tests at once, to store their snapshots.
"""

import contextlib
import os
import time
import unittest
from collections.abc import Iterator

from timing import cpu_time

_turns, _tests_per_turn, _clock, _size = os.environ.pop("TURNS", "1 1 cpu 0").split()
_socket = os.environ.pop("TURNS_SOCKET", None)
TESTS_PER_TURN = int(_tests_per_turn)
TESTS = int(_turns) * TESTS_PER_TURN
SIZE = int(_size)
IS_STORING = _socket is None
clock = cpu_time if _clock == "cpu" else time.perf_counter

_parts: list[float] = []


@contextlib.contextmanager
def timed() -> Iterator[None]:
    """Count only this block, and not the whole test."""
    began = clock()
    yield
    _parts.append(clock() - began)


@contextlib.contextmanager
def turn() -> Iterator[None]:
    if _socket is None:
        yield
        return
    if not os.read(int(_socket), 1):
        raise SystemExit("the benchmark has ended")
    _parts.clear()
    began = clock()
    yield
    total = sum(_parts) if _parts else clock() - began
    os.write(int(_socket), str(total / TESTS_PER_TURN).encode())


def run_under_unittest(name: str) -> None:
    for _ in range(1 if IS_STORING else int(_turns)):
        suite = unittest.defaultTestLoader.loadTestsFromNames([name] * TESTS_PER_TURN)
        with turn():
            result = suite.run(unittest.TestResult())
            if not result.wasSuccessful():
                raise SystemExit((result.errors + result.failures)[0][1])
