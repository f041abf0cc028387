"""A file that opens but can't be read, as on Windows when a program has locked a part of it."""

from unittest import mock

from skyreach_testkit.files.scan import scan
from tests.support import ScratchCase


class Locked(ScratchCase):
    def test_a_change_of_its_size_is_seen(self):
        found = []
        for text in ("a", "bb"):
            folder = self.write("folder/file", text).parent
            with mock.patch("os.read", side_effect=PermissionError):
                found.append(scan(str(folder)).fingerprints)
        self.assertNotEqual(*found)
