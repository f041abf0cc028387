import unittest

from skyreach_testkit import SandboxTestCase


class Notes(SandboxTestCase):
    def test_add(self):
        self.assertExit(self.run_command(["sh", "-c", "echo no room >&2; exit 4"]))

    def test_other(self):
        pass


if __name__ == "__main__":
    unittest.main()
