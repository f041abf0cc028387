"""The plugin gives the same verdicts on each version of pytest, whatever parameters a test has."""

import os
import re

from tests.support import CHECKOUT, ScratchCase, needs_module, skip_unless

PYTEST7 = os.environ.get("PYTEST7_PATH")
SUITE = """
import pytest
from skyreach_testkit import SandboxTestCase
pytest_plugins = ["skyreach_testkit.pytest_plugin"]
pytestmark = pytest.mark.sandbox(strict=True)

@pytest.fixture
def has_request(sandbox, request): pass

@pytest.fixture
def checked_later(sandbox, request):
    results = []
    request.addfinalizer(lambda: sandbox.assert_exit(results[0], 1))
    return results

def test_plain(sandbox): sandbox.run(["false"])
def test_request(sandbox, request): sandbox.run(["false"])
def test_fixture(sandbox, has_request): sandbox.run(["false"])
def test_finalizer(sandbox, request):
    result = sandbox.run(["false"])
    request.addfinalizer(lambda: sandbox.assert_exit(result, 1))
def test_later(sandbox, checked_later): checked_later.append(sandbox.run(["false"]))
"""


class Verdicts(ScratchCase):
    def check(self, *folders):
        self.write("test_it.py", SUITE)
        done = self.python(
            "-m", "pytest", "-v", env={"PYTHONPATH": os.pathsep.join([*folders, str(CHECKOUT)])}
        )
        self.assertEqual(
            re.findall(r"(?m)^test_it.py::test_(\w+ [A-Z]+)", done.stdout),
            ["plain FAILED", "request FAILED", "fixture FAILED", "finalizer PASSED", "later PASSED"],
            done.stdout + done.stderr,
        )
        self.assertEqual(len(self.kept()), 3)
        return done.stdout

    @needs_module("pytest")
    def test_only_a_finalizer_that_exists_puts_the_verdict_off(self):
        self.check()

    @skip_unless(PYTEST7, "pytest 7 in the folder that PYTEST7_PATH names")
    def test_on_pytest_7(self):
        self.assertIn("pytest-7.", self.check(PYTEST7))
