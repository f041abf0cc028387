"""A variable that the kit sets gives way to a related one that the test sets."""

import os
from unittest import mock

from skyreach_testkit import run_scribe, run_weave
from tests.environment.test_environment import EnvironmentCase
from tests.support import PYTHON, ScratchCase, needs_module, needs_program, sh


class Pins(EnvironmentCase):
    def test_each_gives_way_to_a_related_variable_however_that_is_set(self):
        box = self.sandbox()
        for name, value, expected in [
            ("LANG", "POSIX", {"LC_ALL": None}),
            ("LC_TIME", "POSIX", {"LC_ALL": None, "LANG": self.seen(box)["LANG"]}),
            ("HOME", "/x", {"XDG_CONFIG_HOME": "/x/.config", "GNUPGHOME": "/x/./.gnupg"}),
            ("FORCE_COLOR", "1", {"NO_COLOR": None, "TERM": "xterm"}),
            ("CLICOLOR_FORCE", "1", {"NO_COLOR": None, "TERM": "xterm"}),
            ("TERM", "vt100", {"NO_COLOR": None}),
            ("TMPDIR", "/x", {"TMP": "/x", "TEMP": "/x"}),
            ("TEMP", "/x", {"TMPDIR": "/x"}),
            ("VISUAL", "ed", {"EDITOR": None, "NO_COLOR": "1"}),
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

    def test_unsetting_no_color_is_enough_on_a_terminal(self):
        result = sh(self.sandbox(), "echo $NO_COLOR$FORCE_COLOR$TERM", tty=True, env={"NO_COLOR": None})
        self.assertEqual(result.stdout.strip(), "xterm")

    def test_force_color_is_zero_only_where_no_output_is_a_pipe_and_for_skyreach(self):
        entry = ["sh", "-c", "echo ${FORCE_COLOR-unset}"]
        box = self.sandbox()
        ttys = (False, ("stdin", "stderr"), ("stdout",), True)
        results = [box.run(entry, tty=tty) for tty in ttys]
        results += [run([], repo=box.path, entry=entry) for run in (run_scribe, run_weave)]
        self.assertEqual([result.stdout.strip() for result in results], ["unset"] * 3 + ["0"] * 3)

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
