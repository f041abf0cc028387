"""A sandbox that is open around a test that fails is kept, and is in that test's report."""

import json
import re
import sys
import unittest

from tests.runners.test_outcomes import PYTEST8
from tests.support import CHECKOUT, ScratchCase, needs_module, skip_unless

PLUGIN = ("-p", "skyreach_testkit.pytest_plugin")
SERVER = """
import contextlib, unittest
from skyreach_testkit import Sandbox, SandboxTestCase

def enter(add_cleanup, title):
    stack = contextlib.ExitStack()
    add_cleanup(stack.close)
    return stack.enter_context(Sandbox(title))

def serve(box):
    return box.spawn(["sh", "-c", "while read line; do echo served-$line; done"])

def use(box, server, word):
    box.run(["echo", f"client-{word}"])
    server.send_line(word)
    server.expect(f"served-{word}")
"""
CASES = """
class Shared:
    @classmethod
    def setUpClass(cls):
        cls.box = enter(cls.addClassCleanup, cls.__name__)
        cls.server = serve(cls.box)

class Failing(Shared):
    def test_1(self): use(self.box, self.server, "earlier")
    def test_2(self):
        use(self.box, self.server, type(self).__name__)
        self.fail("in the body")
    def test_3(self): use(self.box, self.server, "later")

class Plain(Failing, unittest.TestCase): pass
class Mixin(Failing, SandboxTestCase): pass

class Quiet(Shared, unittest.TestCase):
    def test_skips(self): self.skipTest("no reason")
    @unittest.expectedFailure
    def test_expected(self):
        enter(self.addCleanup, "expected")
        self.fail()

class Broken(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        enter(cls.addClassCleanup, "broken").run(["echo", "could not start"])
        raise KeyError("in setUpClass")
    def test_never(self): pass

class Single(unittest.TestCase):
    def test_cleanup(self):
        enter(self.addCleanup, "cleanup").run(["echo", "in-cleanup"])
        self.fail()
    def test_passes(self): enter(self.addCleanup, "passes")
    def test_subtest(self):
        with Sandbox("subtest") as box, self.subTest():
            box.run(["echo", "in-subtest"])
            self.fail()
        with Sandbox("afterwards"): pass
"""
KEPT = ["2", "broken", "cleanup", "mixin", "plain", "subtest"]
FUNCTIONS = """
import pytest

@pytest.fixture(scope="module")
def shared(request):
    with Sandbox("module") as box:
        yield box, serve(box)
@pytest.fixture
def own(request):
    with Sandbox(request.node.name) as box:
        yield box
@pytest.fixture
def breaks(own):
    yield
    own.run(["echo", "in-teardown"])
    assert False

def test_first(shared, own): use(*shared, "earlier")
def test_fails(shared):
    use(*shared, "failing")
    assert False
@pytest.mark.xfail
def test_expected(own): assert False
def test_skips(own): pytest.skip()
def test_teardown(breaks): pass

class Marked(unittest.TestCase):
    @pytest.mark.xfail
    def test_it(self):
        enter(self.addCleanup, "marked")
        self.fail()
"""


class SharedCase(ScratchCase):
    def run_suite(self, suite, *args, **options):
        self.write("test_inner.py", SERVER + suite)
        done = self.python("-m", *args, **options)
        self.report = done.stdout + done.stderr
        self.assertNotIn("INTERNALERROR", self.report)

    def assertKept(self, slugs):
        """Each of these is kept, and is named once in the report."""
        self.assertEqual(sorted(path.name[:-14] for path in self.kept()), slugs, self.report)
        named = re.findall(r"Sandbox preserved at (.*)/\n", self.report)
        self.assertCountEqual(named, map(str, self.kept()), self.report)

    def check_cases(self, *args, **options):
        self.run_suite(CASES, *args, **options)
        self.assertKept(KEPT)
        for name in ("Plain", "Mixin"):
            running = rf"served-earlier\n\[this test began here\]\nserved-{name}\n\[still running after .*\]"
            self.assertRegex(self.report, rf"{running}\n\n\$ echo client-{name}\n")
        for command in ("'could not start'", "in-cleanup", "in-subtest"):
            self.assertEqual(self.report.count(f"$ echo {command}\n"), 1, self.report)
        self.assertNotRegex(self.report, "client-(earlier|later)")

    def kit(self, *args):
        return self.python("-m", "skyreach_testkit", *args).stdout


class Unittest(SharedCase):
    def test_reports_stand_beside_their_failures_and_the_record_names_the_test(self):
        self.check_cases("unittest", "-b")
        [entry] = [each for each in self.report.split("=" * 70) if "FAIL: test_2 (test_inner.Plain" in each]
        self.assertRegex(entry, r"(?s)In the sandbox that enter opened:.*preserved at \S*/plain-")
        listed = {each["name"][6:-14]: each for each in json.loads(self.kit("list", "--json"))}
        self.assertEqual(listed["plain"]["test"], "test_inner.Plain.test_2")
        self.assertEqual([listed[name]["outcome"] for name in ("plain", "broken")], ["failed", "error"])
        self.assertRegex(
            self.kit("show", listed["plain"]["name"]),
            r"(?s)Plain.test_2 failed while this sandbox was open:.*in the body.*client-earlier.*"
            r"\[test_inner.Plain.test_2 failed here\].*client-later.*-m unittest test_inner.Plain.test_2\n",
        )

    def test_a_module_that_many_tests_fail_in(self):
        suite = (
            "def setUpModule(): enter(unittest.addModuleCleanup, 'module')\nclass Many(unittest.TestCase):\n"
        )
        self.run_suite(suite + "".join(f"    def test_{n}(self): 1 / 0\n" for n in range(7)), "unittest")
        self.assertEqual((len(self.kept()), self.report.count("Sandbox preserved at")), (1, 7))
        shown = self.kit("show")
        self.assertEqual(shown.count("ZeroDivisionError"), 5)
        self.assertRegex(shown, r"These failed too:\s+test_inner.Many.test_5\s+test_inner.Many.test_6")

    @unittest.skipIf(sys.version_info < (3, 11), "enterContext came with Python 3.11")
    def test_enter_context_keeps_only_the_sandbox_of_the_test_that_fails(self):
        suite = """
class A(unittest.TestCase):
    def test_passes(self): self.enterContext(Sandbox("passes"))
    def test_fails(self):
        box = self.enterContext(Sandbox("fails"))
        use(box, serve(box), "word")
        self.fail("in the body")
"""
        self.run_suite(suite, "unittest")
        self.assertKept(["fails"])
        self.assertRegex(self.report, r"(?s)in the body.*served-word.*Sandbox preserved at")

    def test_the_mixin_finds_a_sandbox_that_was_opened_on_import(self):
        suite = "import atexit\nenter(atexit.register, 'import')\n"
        self.run_suite(suite + "class A(SandboxTestCase):\n    def test_a(self): 1 / 0", "unittest")
        self.assertKept(["a", "import"])

    def test_a_server_that_dies_and_a_daemon_are_reported_after_many_commands(self):
        suite = """
class A(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.box = enter(cls.addClassCleanup, "a")
        cls.server = cls.box.spawn(["sh", "-c", "read line; echo last-$line; exit 3"])
        # Once more than a pipe's worth has gone through, what came before has been read.
        cls.box.run(["sh", "-c", "mkfifo f; (cat f; seq 50000 >&2; : >f; sleep 600) &"])
    def test_1(self):
        for _ in range(25): self.box.run(["true"])
    def test_2(self):
        (self.box.path / "f").write_text("from the daemon")
        (self.box.path / "f").read_text()
        self.server.send_line("words")
        self.assertEqual(self.server.wait().exit_code, 0)
"""
        self.run_suite(suite, "unittest")
        self.assertRegex(self.report, r"(?s)last-words\n\[exit 3.*later stdout of .*from the daemon")
        self.assertNotRegex(self.report, r"\$ true|earlier command")

    def test_a_server_that_one_failure_has_shown_is_in_the_next_report_too(self):
        suite = """
class A(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.box = enter(cls.addClassCleanup, "a")
        cls.server = serve(cls.box)
    def test_1(self): self.server.expect("never", timeout=0)
    def test_2(self):
        use(self.box, self.server, "second")
        self.fail()
"""
        self.run_suite(suite, "unittest")
        self.assertEqual(self.report.count("[still running"), 2, self.report)

    @needs_module("django")
    def test_django_can_still_pickle_its_result(self):
        suite = """
import pickle
class A(unittest.TestCase):
    def test_it(self):
        from django.test.runner import RemoteTestResult
        result = RemoteTestResult()
        Inner().run(result)
        self.assertTrue(result.wasSuccessful())
class Inner(unittest.TestCase):
    def runTest(self):
        with Sandbox():
            pickle.loads(pickle.dumps(self._outcome.result))
"""
        self.run_suite(suite, "unittest", "test_inner.A")
        self.assertIn("\nOK", self.report)

    @needs_module("unittest_parallel")
    def test_a_failure_keeps_nothing_of_another_thread(self):
        suite = """
import threading
both = threading.Barrier(2, timeout=60)
class Base:
    @classmethod
    def setUpClass(cls):
        enter(cls.addClassCleanup, cls.__name__)
        cls.addClassCleanup(both.wait)
    def test_it(self):
        enter(self.addCleanup, f"own {type(self).__name__}")
        self.addCleanup(both.wait)
        both.wait()
        self.assertIsInstance(self, Good)
class Good(Base, unittest.TestCase): pass
class Bad(Base, unittest.TestCase): pass
"""
        self.run_suite(suite, "unittest_parallel", "--thread", "-j", "2", "--level", "class")
        self.assertKept(["bad", "own-bad"])

    def test_a_suite_inside_a_test_keeps_nothing_of_that_test_and_results_are_left_as_found(self):
        suite = """
class Outer(unittest.TestCase):
    def test_it(self):
        class Inner(SandboxTestCase):
            def test_inner(self): self.fail()
        results = self._outcome.result, unittest.TestResult()
        with Sandbox("outer"):
            Inner("test_inner").run(results[1])
        self.assertEqual([result for result in results if "addFailure" in vars(result)], [])
"""
        self.run_suite(suite, "unittest")
        self.assertIn("\nOK", self.report)
        self.assertEqual([path.name[:-14] for path in self.kept()], ["inner"])

    def test_the_end_of_a_test_closes_a_block_whose_exit_was_interrupted_at_once(self):
        suite = """
import os, sys
def alarm(frame, event, _):
    if frame.f_code is Sandbox.__exit__.__code__:
        raise TimeoutError("alarm")
class A(unittest.TestCase):
    def test_1(self):
        with Sandbox("alarmed") as box:
            A.pid = serve(box).pid
            sys.settrace(alarm)
    def test_2(self):
        self.assertRaises(ProcessLookupError, os.kill, A.pid, 0)
"""
        self.run_suite(suite, "unittest")
        self.assertIn("FAILED (errors=1)", self.report)
        self.assertKept(["alarmed"])


@needs_module("pytest")
class Pytest(SharedCase):
    def check_functions(self, *args, **options):
        self.run_suite(FUNCTIONS, "pytest", *args, **options)
        self.assertEqual([path.name[:-14] for path in self.kept()], ["module", "teardown"], self.report)
        self.assertRegex(self.report, r"served-failing\n\[still running after .*\n\n\$ echo client-failing")
        self.assertEqual(self.report.count("$ echo in-teardown"), 1)
        self.assertNotIn("client-earlier", self.report)
        self.assertRegex(self.kit("list"), r"inner/module-\d+ +test_inner.py::test_fails +failed")

    def test_cases_with_the_plugin(self):
        self.check_cases("pytest", *PLUGIN)

    def test_cases_without_it(self):
        self.check_cases("pytest")

    def test_fixtures_with_the_plugin(self):
        self.check_functions(*PLUGIN)

    def test_fixtures_without_it(self):
        self.check_functions()

    @skip_unless(PYTEST8, "pytest 8 in the folder that PYTEST8_PATH names")
    def test_eight(self):
        self.check_functions(*PLUGIN, env={"PYTHONPATH": f"{PYTEST8}:{CHECKOUT}"})

    def test_ctrl_c_keeps_it(self):
        self.run_suite(FUNCTIONS + "def test_stop(shared): raise KeyboardInterrupt", "pytest", "-k", "stop")
        self.assertKept(["module"])
