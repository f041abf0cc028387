"""The pinned LC_ALL would beat any other locale variable that a test sets in ``os.environ``."""

import os
from unittest import mock

from tests.support import ScratchCase, needs_program


@needs_program("locale")
class LocaleOfTheTest(ScratchCase):
    def test_a_weaker_variable_decides_too(self):
        box = self.sandbox()
        for name in ("LANG", "LC_CTYPE"):
            with self.subTest(name), mock.patch.dict(os.environ, {name: "POSIX"}):
                self.assertNotIn("UTF-8", box.run(["locale", "charmap"], check=True).stdout)
        self.assertEqual(box.run(["locale", "charmap"], check=True).stdout, "UTF-8\n")

    def test_the_rest_of_the_locale_stays_pinned(self):
        self.machine_has(LANG="POSIX", LC_ALL="POSIX", LC_CTYPE="POSIX")
        box = self.sandbox()
        os.environ["LC_TIME"] = "POSIX"
        self.assertEqual(box.run(["locale", "charmap"], check=True).stdout, "UTF-8\n")

    def test_the_tests_own_lc_all_still_wins(self):
        box = self.sandbox()
        os.environ["LANG"] = "POSIX"
        self.assertEqual(box.run(["printenv", "LC_ALL"], env={"LC_ALL": "C"}, check=True).stdout, "C\n")
        os.environ["LC_ALL"] = "POSIX"
        self.assertEqual(box.run(["printenv", "LC_ALL"], check=True).stdout, "POSIX\n")
