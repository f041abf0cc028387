import unittest

from skyreach_testkit import SandboxMixin


class Unittest(SandboxMixin, unittest.TestCase):
    def test_unittests_subtest_fails(self):
        with self.subTest(n=1):
            self.fail()

    def test_with_check(self):
        self.run_command(["false"], check=True)

    def test_with_flood(self):
        self.run_command(["yes"], max_output=10)

    def test_with_timeout(self):
        self.run_command(["sleep", "600"], timeout=0.01)
