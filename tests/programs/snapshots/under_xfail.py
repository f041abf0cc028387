import pytest

from skyreach_testkit import Layout, SandboxTestCase


@pytest.mark.xfail
class Notes(SandboxTestCase):
    layout = Layout()

    def test_it(self):
        self.assertSnapshot("new")

    def test_transcript(self):
        self.assertTranscript("a.t")
