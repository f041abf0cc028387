"""The machine's variables with secret-sounding names reach only the commands of a test that names them."""

import os
import re
from unittest import mock

from tests.environment.test_environment import EnvironmentCase
from tests.support import sh

NAMES = "GH_TOKEN AWS_SECRET_ACCESS_KEY"
MADE_UP = "-".join(["made", "up", str(7**20)])


class TheMachinesSecrets(EnvironmentCase):
    def setUp(self):
        super().setUp()
        self.machine_has(dict.fromkeys(os.environ.keys() - {"PATH", "HOME", "TMPDIR"}))
        self.machine_has(dict.fromkeys(NAMES.split(), MADE_UP), SSH_AUTH_SOCK="/nowhere")

    def report(self, **settings):
        with self.failing_sandbox("to keep it", **settings) as self.box:
            sh(self.box, "env > ~/saved")
            self.fail("to keep it")
        return self.message + self.printed

    def test_no_command_gets_them_not_even_through_a_copy(self):
        for options in ({}, {"env": os.environ}, {"env": {**os.environ, "X": "1"}}):
            self.assertEqual(self.values(NAMES, **options), [None, None])

    def test_each_way_to_name_one_passes_on_that_one(self):
        named = {"GH_TOKEN": os.environ["GH_TOKEN"]}
        box = self.sandbox()
        found = [self.values(NAMES, box, env=named), self.values(NAMES, self.sandbox(env=named))]
        with mock.patch.dict(os.environ, named):
            found.append(self.values(NAMES, box))
        self.assertEqual(found, [[MADE_UP, None]] * 3)

    def test_one_that_the_suite_has_set_is_not_the_machines(self):
        os.environ["GH_TOKEN"] = "the suite's"
        self.assertEqual(self.values(NAMES), ["the suite's", None])

    def test_the_report_names_them_in_one_line_with_a_cure_that_works(self):
        [line] = re.findall(r"Left out.*", self.report())
        self.assertIn(": AWS_SECRET_ACCESS_KEY, GH_TOKEN. ", line)
        self.assertNotIn(MADE_UP, (self.box.home / "saved").read_text())
        env = eval(line.partition("command_env = ")[2], {"os": os})
        self.assertIn("sound secret: GH_TOKEN. ", self.report(env=env))
        self.assertNotIn("Left out", self.report(env={**env, "GH_TOKEN": None}))

    def test_a_report_without_commands_does_not_name_them(self):
        with self.failing_sandbox("to keep it") as box:
            self.assertRaises(FileNotFoundError, box.run, ["no-such-program"])
            self.fail("to keep it")
        self.assertIn("Sandbox preserved", self.printed)
        self.assertNotIn("Left out", self.printed)

    def test_shell_gets_only_those_that_the_test_passed_on(self):
        self.report(env={"GH_TOKEN": os.environ["GH_TOKEN"]})
        done = self.run_kit(
            "shell", "--", "sh", "-c", "echo ${GH_TOKEN:+one} ${AWS_SECRET_ACCESS_KEY:+other}"
        )
        self.assertEqual(done.stdout, "one\n")
