from skyreach_testkit import SandboxTestCase

WHEN = ...


class Dates(SandboxTestCase):
    def test_it(self):
        self.set_clock(WHEN)
        self.assertSnapshot("at 2026-07-11T00:00:00.000Z, not 2031-01-02T03:04:05Z")
