import pytest

from skyreach_testkit import SandboxTestCase


class Marked(SandboxTestCase):
    @pytest.mark.xfail
    def test_it(self):
        self.fail()
