"""the pytest fixture against the mixin, both under pytest and with the same layout"""

import importlib.util
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from .timing import compare, state

SUITE = """
import collections, json, statistics, sys, time
import pytest
from skyreach_testkit import SKYREACH_LAYOUT, SandboxTestCase

class TestFixture:
    @pytest.mark.sandbox(layout=SKYREACH_LAYOUT)
    def empty(self, sandbox): pass

class TestMixin(SandboxTestCase):
    def empty(self): pass

for kind in (TestFixture, TestMixin):
    for number in range(int(sys.argv[1])):
        setattr(kind, f"test_{number}", kind.empty)

class Timer:
    times = collections.defaultdict(list)

    def pytest_collection_modifyitems(self, items):
        # In turns of 20, so that setting up the class, which only the mixin needs, stays out of the median.
        items.sort(key=lambda item: int(item.name.removeprefix("test_")) // 20)

    # Not the reports' durations: the fixture's sandbox is removed after the last of them is taken.
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        began = time.perf_counter()
        result = yield
        self.times[item.cls.__name__].append(time.perf_counter() - began)
        return result

if __name__ == "__main__":
    options = ["-q", "-p", "no:cacheprovider", "-p", "skyreach_testkit.pytest_plugin"]
    assert pytest.main([__file__, *options], plugins=[Timer()]) == 0
    print(json.dumps([statistics.median(Timer.times[name]) for name in ("TestFixture", "TestMixin")]))
"""


def run(rounds: int) -> None:
    if not importlib.util.find_spec("pytest"):
        state("pytest", "not installed")
        return
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "test_fixture.py")
        suite.write_text(SUITE)
        printed = subprocess.check_output([sys.executable, suite, str(rounds)], cwd=folder)
    compare("Empty test with the fixture", *json.loads(printed.splitlines()[-1]))
