"""What the kit can tell of the running test, judged by inner suites."""

from tests.support import ScratchCase, needs_module

CASES = """
import unittest
from skyreach_testkit.system.runners import is_expected_to_fail, is_in_test_body

def tell(name): print(f"<{name} {is_expected_to_fail():d}{is_in_test_body():d}>")

class Plain(unittest.TestCase):
    def setUp(self): tell("setUp")
    def test_plain(self):
        tell("plain")
        self.addCleanup(tell, "cleanup")
    @unittest.expectedFailure
    def test_method(self): tell("method"); self.fail()

@unittest.expectedFailure
class Whole(unittest.TestCase):
    def test_class(self): tell("class"); self.fail()
"""
FUNCTIONS = """
import pytest

@pytest.fixture
def late(): tell("fixture")
@pytest.mark.xfail
def test_marked(): tell("marked")
@pytest.mark.xfail("1 > 2", reason="never")
def test_condition(request):
    tell("condition")
    request.getfixturevalue("late")
    request.applymarker(pytest.mark.xfail)
    tell("added")
"""
TOLD = ["setUp 00", "setUp 10", "plain 01", "cleanup 00", "method 11", "class 11"]


class RunningTest(ScratchCase):
    def check(self, args, told):
        printed = self.python("-m", *args).stdout
        self.assertEqual([each for each in told if f"<{each}>" not in printed], [], printed)

    def test_under_unittest(self):
        self.write("test_inner.py", CASES)
        self.check(["unittest"], TOLD)

    @needs_module("pytest")
    def test_under_pytest(self):
        self.write("test_inner.py", CASES + FUNCTIONS)
        self.check(["pytest", "-s"], [*TOLD, "marked 11", "condition 01", "fixture 00", "added 11"])
        self.check(["pytest", "-s", "--runxfail"], ["marked 01"])
