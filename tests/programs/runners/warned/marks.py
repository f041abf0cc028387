import pytest

from skyreach_testkit import SandboxTestCase

pytestmark = pytest.mark.sandbox(init_git=True)


class Method(SandboxTestCase):
    @pytest.mark.sandbox(init_git=True)  # warns
    def test_marked(self):
        pass

    @pytest.mark.skipif(False, reason="never")
    def test_otherwise(self):
        pass


@pytest.mark.sandbox(init_git=True)
class Whole(SandboxTestCase):
    def test_it(self):  # warns
        pass
