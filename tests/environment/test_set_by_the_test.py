"""What the suite sets or deletes in ``os.environ`` reaches its commands."""

import os
from unittest import mock

from skyreach_testkit import Contains, with_temp_repo
from tests.environment.test_environment import EnvironmentCase
from tests.support import PYTHON, needs_module, needs_program, program

UNDER_PYTEST = program("environment/monkeypatched.py")


class Honoured(EnvironmentCase):
    def test_pinned_and_unset_names_alike_until_the_patch_ends(self):
        self.machine_has(LANG="personal", GH_EDITOR="personal")
        box = self.sandbox()
        usual = self.seen(box)
        mine = {"TZ": "EST5", "EDITOR": "ed", "GH_EDITOR": "ed", "CI": "1", "COLUMNS": "40", "TERM": "vt100"}
        mine.update(HOME="/x", REPO_ROOT="/y", GIT_DIR="/z", KUBECONFIG="/k", AWS_PROFILE="test")
        with mock.patch.dict(os.environ, mine):
            seen = self.seen(box)
        self.assertEqual({name: seen.get(name) for name in mine}, mine)
        self.assertEqual(self.seen(box).keys(), usual.keys())
        self.assertEqual(self.seen(box)["LANG"], usual["LANG"])

    def test_a_program_that_does_not_survive_the_c_locale_fails(self):
        box = self.sandbox(env={"PYTHONUTF8": "0"})
        program = [PYTHON, "-c", r"print('\xe9')"]
        box.assert_exit(box.run(program), stdout="é\n")
        os.environ["LC_ALL"] = "C"
        box.assert_exit(box.run(program), 1, stderr=Contains("UnicodeEncodeError"))

    def test_so_is_a_value_that_this_machine_happens_to_have_already(self):
        self.machine_has(CI="true", LC_ALL="C")
        box = self.sandbox()
        with mock.patch.dict(os.environ, CI="true", LC_ALL="C"):
            self.assertEqual([*map(self.seen(box).get, ["CI", "LC_ALL"])], ["true", "C"])
        self.assertNotIn("CI", self.seen(box))

    @needs_module("pytest")
    def test_under_pytest_on_ci(self):
        self.write("test_it.py", UNDER_PYTEST)
        env = {"CI": "true", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = self.python("-m", "pytest", "-p", "skyreach_testkit.pytest_plugin", env=env)
        self.assertEqual(done.returncode, 0, done.stdout)

    @needs_program("git")
    def test_gits_dates_also_in_the_kits_own_git_which_ignores_what_leads_elsewhere(self):
        other = self.sandbox(init_git=True)
        box = self.sandbox(init_git=True, isolation=None)
        box.set_clock("2020-01-01T00:00:00Z")
        os.environ["GIT_AUTHOR_DATE"] = "@1000000000 +0000"
        box.run(["git", "commit", "--allow-empty", "--message=program"], check=True)
        os.environ["GIT_DIR"] = f"{other.path}/.git"
        box.commit("helper")
        self.assertEqual(box.git("log", "-2", "--format=%s %at"), "helper 1000000000\nprogram 1000000000\n")
        self.assertEqual(other.git("log", "--format=%s"), "Initial layout\n")

    def test_a_home_of_the_tests_own_does_not_hide_which_is_the_real_one(self):
        self.machine_has(VOLTA_HOME=None, NOTES_CONFIG=f"{self.home}/notes.toml")
        (self.home / ".volta").mkdir()
        box = self.sandbox()
        os.environ["HOME"] = str(box.home)
        seen = self.seen(box)
        self.assertEqual((seen.get("NOTES_CONFIG"), seen["VOLTA_HOME"]), (None, f"{self.home}/.volta"))


class Overruled(EnvironmentCase):
    def test_by_env_settings_and_by_the_commands_keywords(self):
        box = self.sandbox(env={"TZ": "setting", "EDITOR": None, "LC_*": None})
        usual = self.seen(box)["LC_ALL"]
        os.environ.update(dict.fromkeys(["TZ", "EDITOR", "LC_ALL", "PAGER", "COLUMNS", "PWD"], "1"))
        seen = self.seen(box, env={"PAGER": "command"}, size=(100, 30))
        self.assertEqual(
            [*map(seen.get, ["TZ", "EDITOR", "LC_ALL", "PAGER", "COLUMNS", "PWD"])],
            ["setting", None, usual, "command", "100", str(box.path)],
        )

    def test_putting_back_a_copy_of_the_environment_chooses_nothing(self):
        self.machine_has(CI="true", TERM="personal", GIT_DIR=f"{self.project}/.git")
        box = self.sandbox()
        os.environ.update(dict(os.environ))
        seen = self.seen(box)
        self.assertEqual(
            [*map(seen.get, ["CI", "TERM", "GIT_DIR", "HOME"])], [None, "dumb", None, str(box.home)]
        )

    def test_the_developers_paths_stay_out_when_an_earlier_patch_ends(self):
        code = program("environment/patch_that_ends.py")
        self.assertScriptPasses(code, env=self.environment(GIT_DIR=f"{self.project}/.git"))

    def test_one_sandboxs_repo_root_never_reaches_anothers_commands(self):
        first = self.sandbox()
        with with_temp_repo(project_root=self.project) as repo:
            self.assertEqual(os.environ["REPO_ROOT"], str(repo))
            second = self.sandbox()
            self.assertEqual(self.seen(first)["REPO_ROOT"], str(first.path))
        os.environ["REPO_ROOT"] = f"{first.path}/"
        self.assertEqual(self.seen(second)["REPO_ROOT"], str(second.path))
