import pickle
import unittest

from skyreach_testkit import Sandbox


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
