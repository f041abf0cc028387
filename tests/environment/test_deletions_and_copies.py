"""Deleting what the machine lacks, and copying a small environment."""

import os
from unittest import mock

from tests.environment.test_environment import EnvironmentCase
from tests.support import needs_module


class Deletions(EnvironmentCase):
    def test_one_lasts_as_long_as_the_patch_around_it(self):
        self.machine_has(TZ=None)
        box = self.sandbox()
        with mock.patch.dict(os.environ):
            os.environ.pop("TZ", None)
            self.assertNotIn("TZ", self.seen(box))
        self.assertEqual(self.seen(box)["TZ"], "UTC")

    def test_of_what_the_suite_set_before_the_opening(self):
        self.machine_has(NO_COLOR=None)
        os.environ["NO_COLOR"] = "1"
        box = self.sandbox()
        del os.environ["NO_COLOR"]
        self.assertNotIn("NO_COLOR", self.seen(box))

    def test_clearing_gits_variables_does_not_let_it_out(self):
        box = self.sandbox()
        os.environ.pop("GIT_CEILING_DIRECTORIES", None)
        self.assertIn("GIT_CEILING_DIRECTORIES", self.seen(box))

    @needs_module("pytest")
    def test_monkeypatch_moves_a_folder_only_after_the_opening_and_is_unwrapped(self):
        import pytest

        delenv = pytest.MonkeyPatch.delenv
        with self.new_sandbox() as first:
            with pytest.MonkeyPatch.context() as patch:
                patch.delenv("XDG_CONFIG_HOME", raising=False)
                self.assertNotIn("XDG_CONFIG_HOME", self.seen(first))
                with self.new_sandbox() as second:
                    self.assertIn("XDG_CONFIG_HOME", self.seen(second))
            self.assertIn("XDG_CONFIG_HOME", self.seen(first))
        self.assertIs(pytest.MonkeyPatch.delenv, delenv)
        self.assertNotIn("pop", vars(os.environ))


class SmallMachine(EnvironmentCase):
    def test_a_much_changed_copy_does_not_bring_the_real_home(self):
        self.machine_has(dict.fromkeys(os.environ))
        self.machine_has(PATH=os.defpath, HOME=self.home, TMPDIR=self.tmp, APP_TOKEN="token")
        box = self.sandbox()
        env = {**os.environ, "PATH": f"/opt/app:{os.defpath}"}
        del env["APP_TOKEN"]
        seen = self.seen(box, env=env)
        self.assertEqual((seen["HOME"], seen.get("APP_TOKEN")), (str(box.home), None))
