"""Single checks on SIZE lines or items."""

from inputs import report
from turns import SIZE, timed

from skyreach_testkit import ABSENT, Lacks, Layout, SandboxTestCase, Unordered


class Checks(SandboxTestCase):
    layout = Layout()

    def setUp(self) -> None:
        super().setUp()
        self.text = report(SIZE)
        self.backwards = self.text.splitlines()[::-1]
        self.result = self.run_command(["cat"], input=self.text)

    def test_unordered(self) -> None:
        with timed():
            self.assertExit(self.result, stdout=Unordered(*self.backwards))

    def test_sorted_by_hand(self) -> None:
        with timed():
            self.assertEqual(sorted(self.result.stdout.splitlines()), sorted(self.backwards))

    def test_unordered_fails(self) -> None:
        with timed(), self.assertRaisesRegex(AssertionError, "swamp"):
            self.assertExit(self.result, stdout=Unordered("swamp", *self.backwards[1:]))

    def test_lacks(self) -> None:
        with timed():
            self.assertExit(self.result, stdout=Lacks("swamp"))

    def test_absent(self) -> None:
        items = [{"id": number} for number in range(SIZE)]
        with timed():
            self.assertShape(items, [{"id": int, "tags": ABSENT}] * SIZE)

    def test_bytes(self) -> None:
        expected = self.text.encode()
        with timed():
            self.assertExit(self.result, stdout=expected)
