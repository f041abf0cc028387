import os

import pytest

from skyreach_testkit import Sandbox
from tests.programs.builds.suite import Case, tool

pytest_plugins = ["skyreach_testkit.pytest_plugin"]


def needed(sandbox):
    pass


RUNNER = os.getpid()


@pytest.mark.forked
class TestMixin(Case):
    def test_it(self):
        self.run_tool()


@pytest.mark.forked
def test_fixture(sandbox):
    assert sandbox.build_once(tool) and os.getpid() != RUNNER


@pytest.mark.forked
def test_after_the_block():
    with Sandbox() as own:
        path = own.build_once(tool)
    assert (path / "tool").exists()


@pytest.mark.forked
def test_fails(sandbox):
    assert not sandbox.build_once(needed)


def test_not_forked(sandbox):
    sandbox.build_once(tool)
    assert os._exit.__module__ == "posix"
