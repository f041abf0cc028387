import unittest

from skyreach_testkit import Sandbox, SandboxTestCase


class Outer(unittest.TestCase):
    def test_it(self):
        class Inner(SandboxTestCase):
            def test_inner(self):
                self.fail()

        results = self._outcome.result, unittest.TestResult()
        with Sandbox("outer"):
            Inner("test_inner").run(results[1])
        self.assertEqual([result for result in results if "addFailure" in vars(result)], [])
