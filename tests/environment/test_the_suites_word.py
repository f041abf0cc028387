"""The kit's settings stand in for what the machine brought, and never for what the suite's code did."""

import copy
import os
from unittest import mock

from skyreach_testkit import Contains, run_weave, with_temp_repo
from tests.environment.test_environment import EnvironmentCase
from tests.process.running import needs_proc
from tests.support import PYTHON, needs_module, needs_program, program

SETS_ON_IMPORT = """
import os
os.environ["TZ"] = "Asia/Tokyo"
os.environ.pop("PAGER", None)
"""
CHECK = program("environment/checks_variables.py")
MACHINE = {"TZ": "EST5", "PAGER": "less", "GIT_DIR": "/nowhere", "LANG": "C", "LC_ALL": "", "LC_CTYPE": ""}


class BeforeTheOpening(EnvironmentCase):
    def test_what_is_set_or_deleted_reaches_commands(self):
        self.machine_has(TZ="EST5", PAGER="less", APP_USER="1")
        os.environ.update(TZ="Asia/Tokyo", CI="1", GIT_AUTHOR_NAME="Suite")
        del os.environ["PAGER"], os.environ["APP_USER"]
        self.assertEqual(
            self.values("TZ CI GIT_AUTHOR_NAME PAGER APP_USER"), ["Asia/Tokyo", "1", "Suite", None, None]
        )

    def test_the_sandboxs_folders_stay_and_so_does_its_clock(self):
        names = "HOME XDG_CONFIG_HOME XDG_RUNTIME_DIR TMPDIR TEMP REPO_ROOT SOURCE_DATE_EPOCH"
        for change in (lambda name: os.environ.update({name: str(self.tmp)}), os.environ.pop):
            for name in names.split():
                change(name)
            box = self.sandbox()
            box.set_clock("1970-01-02T00:00:00Z")
            home, config, *temp, root, epoch = self.values(names, box)
            self.assertEqual([home, config, root], [str(box.home), None, str(box.path)])
            self.assertEqual(({*map(os.path.realpath, temp)}, epoch), ({str(box.tmp)}, "86400"))

    def test_a_home_of_the_suites_does_not_hide_the_real_one(self):
        (self.home / ".volta").mkdir()
        self.machine_has(VOLTA_HOME=None, NOTES_CONFIG=self.home / "notes.toml")
        os.environ["HOME"] = str(self.tmp)
        self.assertEqual(self.values("VOLTA_HOME NOTES_CONFIG"), [f"{self.home}/.volta", None])

    def test_a_version_manager_whose_variable_is_deleted_falls_back_to_the_real_home(self):
        for folder in (".volta", "elsewhere"):
            (self.home / folder).mkdir()
        self.machine_has(dict.fromkeys(["VOLTA_HOME", "NVM_DIR"], self.home / "elsewhere"))
        earlier = self.sandbox()
        del os.environ["VOLTA_HOME"], os.environ["NVM_DIR"]
        for box in (earlier, self.sandbox()):
            self.assertEqual(self.values("VOLTA_HOME NVM_DIR", box), [f"{self.home}/.volta", None])
        self.assertEqual(self.values("VOLTA_HOME", env={"VOLTA_HOME": None}), [None])

    @needs_program("git")
    def test_the_kits_own_git_takes_only_who_commits_and_when(self):
        other = self.sandbox(init_git=True)
        os.environ.update(GIT_DIR=f"{other.path}/.git", GIT_AUTHOR_NAME="Suite")
        box = self.sandbox(init_git=True, isolation=None)
        box.commit("helper")
        self.assertEqual(box.git("log", "--format=%an"), "Suite\nTest Author\n")
        self.assertEqual(other.git("log", "--format=%s"), "Initial layout\n")

    def test_shell_replays_it(self):
        self.machine_has(PAGER="less")
        with mock.patch.dict(os.environ, LANG="POSIX"):
            del os.environ["PAGER"]
            with self.failing_sandbox("to keep it") as box:
                box.run(["true"], env={**os.environ, "NOTES": "{repo}/notes"})
                self.fail("to keep it")
        script = "echo $LANG ${LC_ALL-none} ${PAGER-none} $NOTES $HOME"
        done = self.run_kit("shell", "--", "sh", "-c", script)
        self.assertEqual(done.stdout, f"POSIX none none {box.path}/notes {box.home}\n")
        self.assertNotIn("the variables", done.stderr)


@needs_proc
class OnImport(EnvironmentCase):
    def test_before_the_kit_is_imported_and_in_workers_of_any_kind(self):
        code = program("environment/workers.py")
        done = self.python(self.write("inner.py", SETS_ON_IMPORT + CHECK + code), env=MACHINE)
        self.assertEqual(done.returncode, 0, done.stderr)

    @needs_module("pytest", "xdist")
    def test_in_a_conftest_with_and_without_xdist(self):
        self.write("conftest.py", SETS_ON_IMPORT)
        self.write("test_it.py", CHECK + "def test_it(sandbox): check(sandbox)")
        for options in ([], ["-n", "1"]):
            done = self.python("-m", "pytest", "-p", "skyreach_testkit.pytest_plugin", *options, env=MACHINE)
            self.assertEqual(done.returncode, 0, done.stdout)

    @needs_module("pytest", "xdist")
    def test_the_size_that_readline_sets_behind_pythons_back_is_not_the_suites(self):
        as_readline = "import os; os.putenv('COLUMNS', '80'); os.putenv('LINES', '24')\n"
        check = "def test_it(sandbox): assert sandbox.run(['sh', '-c', 'echo $COLUMNS$LINES']).stdout == {!r}"
        for own, seen in {"": "\n", "os.environ['COLUMNS'] = '999'": "999\n"}.items():
            self.write("conftest.py", as_readline + own)
            self.write("test_it.py", check.format(seen))
            done = self.python("-B", "-m", "pytest", "-pskyreach_testkit.pytest_plugin", "-pxdist", "-n1")
            self.assertEqual(done.returncode, 0, done.stdout)

    def test_the_machines_variables_stay_out_when_the_first_environment_was_overwritten(self):
        code = program("environment/rewritten_environ.py")
        done = self.python("-c", code, env=MACHINE)
        self.assertEqual(done.returncode, 0, done.stderr)


class AfterTheOpening(EnvironmentCase):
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
        self.write("test_it.py", program("environment/monkeypatched.py"))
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


class Deletions(EnvironmentCase):
    def test_deleting_reaches_commands_even_for_a_pin_or_a_folder(self):
        self.machine_has(MINE="1", TZ="EST5")
        box = self.sandbox()
        for name in ("MINE", "TZ", "HOME"):
            del os.environ[name]
        self.assertEqual(self.values("MINE TZ HOME XDG_CONFIG_HOME", box), [None] * 4)

    def test_so_does_deleting_repo_root_but_not_the_end_of_an_earlier_patch(self):
        def root(repo):
            return run_weave([], repo=repo, entry=["sh", "-c", "echo $REPO_ROOT"]).stdout.strip()

        patch = mock.patch.dict(os.environ, A="1")
        patch.start()
        with with_temp_repo(project_root=self.project) as repo:
            patch.stop()
            self.assertEqual(root(repo), str(repo))
        with with_temp_repo(project_root=self.project) as repo:
            with mock.patch.dict(os.environ):
                del os.environ["REPO_ROOT"]
                self.assertEqual(root(repo), "")
            self.assertEqual(root(repo), str(repo))

    def test_one_lasts_as_long_as_the_patch_around_it(self):
        self.machine_has(TZ=None)
        box = self.sandbox()
        with mock.patch.dict(os.environ):
            os.environ.pop("TZ", None)
            self.assertNotIn("TZ", self.seen(box))
        self.assertEqual(self.seen(box)["TZ"], "UTC")

    def test_of_what_the_suite_set_before_the_opening(self):
        self.machine_has(PAGER=None)
        os.environ["PAGER"] = "less"
        box = self.sandbox()
        del os.environ["PAGER"]
        self.assertNotIn("PAGER", self.seen(box))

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
                patch.delenv("XDG_RUNTIME_DIR", raising=False)
                self.assertNotIn("XDG_RUNTIME_DIR", self.seen(first))
                with self.new_sandbox() as second:
                    self.assertIn("XDG_RUNTIME_DIR", self.seen(second))
            self.assertIn("XDG_RUNTIME_DIR", self.seen(first))
        self.assertIs(pytest.MonkeyPatch.delenv, delenv)
        self.assertNotIn("pop", {**vars(os.environ), **vars(type(os.environ))})

    def test_popping_from_a_deep_copy_changes_only_the_copy(self):
        self.machine_has(APP_MODE="fast", TZ=None)
        with with_temp_repo(project_root=self.project) as repo:
            copied = copy.deepcopy(os.environ)
            for name in ("APP_MODE", "TZ", "REPO_ROOT"):
                copied.pop(name, None)
            self.assertEqual((os.environ["APP_MODE"], copied.get("APP_MODE")), ("fast", None))
            result = run_weave([], repo=repo, entry=["sh", "-c", "echo $APP_MODE $TZ $REPO_ROOT"])
            self.assertEqual(result.stdout, f"fast UTC {repo}\n")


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
            [*map(seen.get, ["CI", "TERM", "GIT_DIR", "HOME"])], [None, "xterm", None, str(box.home)]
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


class Copies(EnvironmentCase):
    def setUp(self):
        super().setUp()
        self.machine_has(GIT_DIR="/nowhere", APP_USER="1", TERM="personal")

    def test_only_the_differences_count_wherever_it_is_given(self):
        os.environ["LATER_USER"] = "1"
        changed = {**os.environ, "X": "1", "PAGER": None}
        del changed["APP_USER"], changed["LATER_USER"]
        plain, given, replaced = self.sandbox(), self.sandbox(env=changed), self.sandbox()
        replaced.env = changed
        for box, options in ((plain, {"env": changed}), (given, {}), (replaced, {})):
            found = self.values("HOME X TERM GIT_DIR APP_USER LATER_USER PAGER", box, **options)
            self.assertEqual(found, [str(box.home), "1", "xterm", None, None, None, None])

    def test_os_environ_itself_changes_nothing(self):
        box = self.sandbox(env={"TERM": "setting"})
        self.assertEqual(self.values("HOME TERM", box, env=os.environ), [str(box.home), "setting"])

    def test_variables_that_are_named_alone_mean_what_they_say(self):
        for names in (["HOME"], ["HOME", "PATH"]):
            env = {name: os.environ[name] for name in names}
            self.assertEqual(self.values("HOME APP_USER", env=env), [str(self.home), "1"])

    def test_an_old_copy_brings_back_no_real_folder_and_keeps_the_sandboxs(self):
        old = dict(os.environ)
        os.environ.update(HOME=str(self.tmp), REPO_ROOT=str(self.tmp), GIT_DIR="/suite")
        box = self.sandbox()
        self.assertEqual(
            self.values("HOME REPO_ROOT GIT_DIR", box, env=old), [str(box.home), str(box.path), None]
        )

    def test_nor_does_one_from_before_the_environment_was_emptied(self):
        old = dict(os.environ)
        box = self.sandbox()
        os.environ.clear()
        self.assertEqual(self.values("HOME GIT_DIR", box, env=old), [str(box.home), None])

    def test_one_in_the_sandboxs_setting_lets_later_changes_through(self):
        box = self.sandbox(env={**os.environ, "X": "1"})
        os.environ.update(LATER="1", TERM="later")
        self.assertEqual(self.values("X LATER TERM", box), ["1", "1", "later"])

    def test_a_much_changed_copy_of_a_small_environment_does_not_bring_the_real_home(self):
        self.machine_has(dict.fromkeys(os.environ))
        self.machine_has(PATH=os.defpath, HOME=self.home, TMPDIR=self.tmp, APP_USER="ann")
        box = self.sandbox()
        env = {**os.environ, "PATH": f"/opt/app:{os.defpath}"}
        del env["APP_USER"]
        seen = self.seen(box, env=env)
        self.assertEqual((seen["HOME"], seen.get("APP_USER")), (str(box.home), None))
