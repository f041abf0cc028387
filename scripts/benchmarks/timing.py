"""Interleaved medians, and the lines that report them."""

import random
import statistics
import time
import unittest
from collections.abc import Callable

Work = Callable[[], object]


def seconds(work: Work) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def medians(rounds: int, *works: Work) -> list[float]:
    """Each round runs every work once, in shuffled order, after one round that warms the caches."""
    samples: list[list[float]] = [[] for _ in works]
    shuffler = random.Random(0)
    for _ in range(rounds + 1):
        for index in shuffler.sample(range(len(works)), len(works)):
            samples[index].append(seconds(works[index]))
    return [statistics.median(times[1:]) for times in samples]


def compare(label: str, measured: float, baseline: float) -> None:
    ratio = measured / baseline
    print(f"  {label:46}{measured * 1000:10.2f} ms against {baseline * 1000:9.2f} ms  x{ratio:.2f}")


def state(label: str, figure: str) -> None:
    print(f"  {label:46}{figure}", flush=True)


def one_test(kind: type[unittest.TestCase], method: str) -> Work:
    def run() -> None:
        result = kind(method).run(unittest.TestResult())
        if result is None or not result.wasSuccessful():
            raise RuntimeError(result and (result.errors + result.failures)[0][1])

    return run
