"""Interleaved medians, and the lines that report them."""

import importlib.util
import random
import resource
import statistics
import time
import unittest
from collections.abc import Callable
from functools import partial

Work = Callable[[], object]
Clock = Callable[[], float]


def cpu_time() -> float:
    """The seconds that this process has computed, with all the children that it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(work: Work, clock: Clock = time.perf_counter) -> float:
    began = clock()
    work()
    return clock() - began


def medians(rounds: int, *works: Work, clock: Clock = time.perf_counter) -> list[float]:
    """How long each work takes by this clock."""
    return median_samples(rounds, *(partial(seconds, work, clock) for work in works))


def median_samples(rounds: int, *samplers: Callable[[], float]) -> list[float]:
    """Each round calls every sampler once, in shuffled order, after one round that warms the caches."""
    samples: list[list[float]] = [[] for _ in samplers]
    shuffler = random.Random(0)
    for _ in range(rounds + 1):
        for index in shuffler.sample(range(len(samplers)), len(samplers)):
            samples[index].append(samplers[index]())
    return [statistics.median(times[1:]) for times in samples]


def compare(label: str, measured: float, baseline: float, target: float | None = None) -> None:
    ratio = measured / baseline
    figure = f"{measured * 1000:10.2f} ms against {baseline * 1000:9.2f} ms  x{ratio:.2f}"
    if target:
        figure += f"  target {target}, {'met' if round(ratio, 2) <= target else 'MISSED'}"
    state(label, figure)


def state(label: str, figure: str) -> None:
    print(f"  {label:68}  {figure}", flush=True)


def is_installed(*modules: str) -> bool:
    """Whether these peers can be imported. If not, say so in place of their rows."""
    missing = [module for module in modules if not importlib.util.find_spec(module)]
    for module in missing:
        state(module, "not installed")
    return not missing


def one_test(kind: type[unittest.TestCase], method: str) -> Work:
    def run() -> None:
        result = kind(method).run(unittest.TestResult())
        if result is None or not result.wasSuccessful():
            raise RuntimeError(result and (result.errors + result.failures)[0][1])

    return run
