from twisted.internet import reactor, task

from skyreach_testkit import SandboxMixin, SandboxTestCase
from tests.programs.runners.outcomes import Body

Body.test_fails_as_expected.todo = Body.test_passes_unexpectedly.todo = "no reason"


class Slowly(Base):  # noqa: F821 (the test puts it in)
    def setUp(self):
        return task.deferLater(reactor, 0, setattr, self, "is_ready", True)


class Deferred(SandboxMixin, Slowly):
    def test_waits_for_the_bases_setup(self):
        self.assertTrue(self.is_ready)

    def test_that_fails_later(self):
        return task.deferLater(reactor, 0, self.fail, "later")


class Forgetful(SandboxTestCase):
    def setUp(self):
        pass

    def test_without_a_sandbox(self):
        pass
