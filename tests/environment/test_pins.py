"""A variable that the kit sets gives way to a related one that the test sets."""

import os
from unittest import mock

from skyreach_testkit import run_scribe, run_weave
from tests.environment.test_environment import EnvironmentCase
from tests.support import PYTHON, ScratchCase, needs_module, needs_program, sh_args


class Pins(EnvironmentCase):
    def test_each_gives_way_to_a_related_variable_however_that_is_set(self):
        box = self.sandbox()
        for name, value, expected in [
            ("LANG", "POSIX", {"LC_ALL": None}),
            ("LC_TIME", "POSIX", {"LC_ALL": None, "LANG": self.seen(box)["LANG"]}),
            ("HOME", "/x", {"XDG_CONFIG_HOME": None, "GNUPGHOME": "/x/./.gnupg"}),
            ("FORCE_COLOR", "1", {"NO_COLOR": None, "TERM": "xterm"}),
            ("CLICOLOR_FORCE", "1", {"NO_COLOR": None, "TERM": "xterm"}),
            ("TERM", "vt100", {"NO_COLOR": None}),
            ("TMPDIR", "/x", {"TMP": "/x", "TEMP": "/x"}),
            ("TEMP", "/x", {"TMPDIR": "/x"}),
            ("VISUAL", "ed", {"EDITOR": None}),
        ]:
            with self.subTest(name):
                ways = [self.seen(box, env={name: value}), self.seen(box, env={**os.environ, name: value})]
                with mock.patch.dict(os.environ, {name: value}):
                    ways.append(self.seen(box))
                expected[name] = value
                self.assertEqual(
                    [{name: seen.get(name) for name in expected} for seen in ways], [expected] * 3
                )

    def test_what_the_test_set_itself_never_gives_way(self):
        env = {
            "LANG": "C",
            "LC_ALL": "POSIX",
            "HOME": "/x",
            "XDG_DATA_HOME": "/y",
            "TERM": "a",
            "NO_COLOR": "b",
        }
        self.assertEqual(self.values(" ".join(env), env=env), [*env.values()])

    @needs_program("git")
    def test_git_runs_the_tests_visual(self):
        box = self.sandbox(env={"VISUAL": "ed"})
        box.assert_exit(box.run(["git", "var", "GIT_EDITOR"]), stdout="ed\n")

    def test_only_run_scribe_and_run_weave_turn_colour_off_and_that_gives_way_too(self):
        entry = sh_args("echo ${NO_COLOR-unset} ${FORCE_COLOR-unset} $TERM")
        box = self.sandbox()
        for tty in (False, ("stdin", "stderr"), ("stdout",), True):
            self.assertEqual(box.run(entry, tty=tty).stdout.strip(), "unset unset xterm")
        for options, expected in [
            ({}, "1 0 dumb"),
            ({"tty": True}, "1 0 xterm"),
            ({"env": {"FORCE_COLOR": "0"}}, "1 0 dumb"),
            ({"env": {"FORCE_COLOR": "1"}}, "unset 1 xterm"),
            ({"env": {"NO_COLOR": None}}, "unset unset xterm"),
        ]:
            for run in (run_scribe, run_weave):
                self.assertEqual(run([], repo=box.path, entry=entry, **options).stdout.strip(), expected)

    @needs_module("rich")
    def test_rich_leaves_the_streams_alone(self):
        code = "from rich.console import Console\nwith Console(stderr=True).status('x'): print('data')"
        box = self.sandbox(env={"COVERAGE_*": None})
        box.assert_exit(box.run([PYTHON, "-c", code]), stdout="data\n", stderr="")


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
