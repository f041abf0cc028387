from suite import test_it

from skyreach_testkit import SandboxTestCase


class Inherits(test_it.Base):
    pass


class Empties(test_it.Base):
    transcript_files = []


class Plain:
    transcript_files = ["own.t"]


class Mixes(Plain, SandboxTestCase):
    pass


class Replaces(test_it.Base):
    transcript_files, command_env = ["own.t", "none/*.t"], {"X": "set"}

    def test_own_t(self):
        self.assertTranscript("README.md")
