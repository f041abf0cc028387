import os

import pytest

from skyreach_testkit import Isolation
from tests.programs.builds.suite import Case, tool

tries = []


def slow_at_first(sandbox):
    tries.append("slow")
    if len(tries) <= 2:
        try:
            # The limit runs out here, however slow the machine is.
            sandbox.run(["sh", "-c", f"kill -ALRM {os.getpid()}; exec sleep 100"])
        finally:
            assert len(tries) == 1, "a clean-up that fails in turn"
    tool(sandbox)


def broken(sandbox):
    tries.append("broken")
    pytest.fail("Timeout >100.0s")


@pytest.mark.timeout(100, method="signal")
class TestIt(Case):
    isolation = Isolation(allow_signals=True)

    def test_a(self):
        self.build_once(slow_at_first)

    def test_b(self):
        self.build_once(slow_at_first)

    def test_c(self):
        self.run_command([self.build_once(slow_at_first) / "tool"], check=True)

    def test_d(self):
        self.build_once(broken)

    def test_e(self):
        self.build_once(broken)

    def test_f(self):
        assert tries == ["slow", "slow", "slow", "broken"]
