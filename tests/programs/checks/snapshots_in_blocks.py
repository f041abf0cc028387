import unittest

from skyreach_testkit import Sandbox


def helper(text, title=None):
    with Sandbox(title, entry=["echo"], redactions=[("[0-9]+", "<n>")]) as sandbox:
        sandbox.redact("rope", "[THING]")
        sandbox.assert_snapshot(sandbox.run([text, "12", sandbox.path]).stdout)


class Notes(unittest.TestCase):
    def test_two(self):
        helper("rope")
        helper("map", "second")
