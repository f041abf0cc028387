"""The kit's settings stand in for what the machine brought, and never for what the suite's code did."""

import os
import unittest
from unittest import mock

from skyreach_testkit import Layout, run_scribe, run_weave, with_temp_repo
from tests.environment.test_environment import EnvironmentCase
from tests.support import PYTHON, needs_module, needs_program, program, sh

needs_proc = unittest.skipUnless(os.path.exists("/proc/self/environ"), "needs /proc")

SETS_ON_IMPORT = """
import os
os.environ["TZ"] = "Asia/Tokyo"
os.environ.pop("PAGER", None)
"""
CHECK = program("environment/checks_variables.py")
MACHINE = {"TZ": "EST5", "PAGER": "less", "GIT_DIR": "/nowhere", "LANG": "C", "LC_ALL": "", "LC_CTYPE": ""}


class Case(EnvironmentCase):
    def values(self, names, box=None, **options):
        return [*map(self.seen(box, **options).get, names.split())]


class BeforeTheOpening(Case):
    def test_what_is_set_or_deleted_reaches_commands(self):
        self.machine_has(TZ="EST5", PAGER="less", APP_TOKEN="1")
        os.environ.update(TZ="Asia/Tokyo", CI="1", GIT_AUTHOR_NAME="Suite")
        del os.environ["PAGER"], os.environ["APP_TOKEN"]
        self.assertEqual(
            self.values("TZ CI GIT_AUTHOR_NAME PAGER APP_TOKEN"), ["Asia/Tokyo", "1", "Suite", None, None]
        )

    def test_the_sandboxs_folders_stay_and_so_does_its_clock(self):
        names = "HOME XDG_CONFIG_HOME XDG_RUNTIME_DIR TMPDIR TEMP REPO_ROOT SOURCE_DATE_EPOCH"
        for change in (lambda name: os.environ.update({name: str(self.tmp)}), os.environ.pop):
            for name in names.split():
                change(name)
            box = self.sandbox()
            box.set_clock("1970-01-02T00:00:00Z")
            home, config, *temp, root, epoch = self.values(names, box)
            self.assertEqual([home, config, root], [str(box.home), f"{box.home}/.config", str(box.path)])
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
class OnImport(Case):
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

    def test_the_machines_variables_stay_out_when_the_first_environment_was_overwritten(self):
        code = program("environment/rewritten_environ.py")
        done = self.python("-c", code, env=MACHINE)
        self.assertEqual(done.returncode, 0, done.stderr)


class AfterTheOpening(Case):
    def test_deleting_reaches_commands_even_for_a_pin_or_a_folder(self):
        self.machine_has(MINE="1", NO_COLOR="1")
        box = self.sandbox()
        for name in ("MINE", "NO_COLOR", "HOME"):
            del os.environ[name]
        self.assertEqual(self.values("MINE NO_COLOR HOME XDG_CONFIG_HOME", box), [None] * 4)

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


class Copies(Case):
    def setUp(self):
        super().setUp()
        self.machine_has(GIT_DIR="/nowhere", APP_TOKEN="1", TERM="personal")

    def test_only_the_differences_count_wherever_it_is_given(self):
        os.environ["LATER_TOKEN"] = "1"
        copy = {**os.environ, "X": "1", "PAGER": None}
        del copy["APP_TOKEN"], copy["LATER_TOKEN"]
        plain, given, replaced = self.sandbox(), self.sandbox(env=copy), self.sandbox()
        replaced.env = copy
        for box, options in ((plain, {"env": copy}), (given, {}), (replaced, {})):
            found = self.values("HOME X TERM GIT_DIR APP_TOKEN LATER_TOKEN PAGER", box, **options)
            self.assertEqual(found, [str(box.home), "1", "dumb", None, None, None, None])

    def test_os_environ_itself_changes_nothing(self):
        box = self.sandbox(env={"TERM": "setting"})
        self.assertEqual(self.values("HOME TERM", box, env=os.environ), [str(box.home), "setting"])

    def test_variables_that_are_named_alone_mean_what_they_say(self):
        for names in (["HOME"], ["HOME", "PATH"]):
            env = {name: os.environ[name] for name in names}
            self.assertEqual(self.values("HOME APP_TOKEN", env=env), [str(self.home), "1"])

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


class Pins(Case):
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


class WorkingDirectory(Case):
    def test_commands_follow_the_tests_inside_their_own_sandbox_only(self):
        box, other = self.sandbox(layout=Layout({"sub/": None})), self.sandbox()
        for folder, expected in [
            (box.path / "sub", box.path / "sub"),
            (box.home, box.home),
            (other.path, box.path),
            (self.project, box.path),
        ]:
            os.chdir(folder)
            box.assert_exit(sh(box, "pwd -P; printenv PWD"), stdout=f"{expected}\n" * 2)
            box.assert_exit(box.run(["pwd"], cwd="."), stdout=f"{box.path}\n")

    @needs_program("git")
    def test_the_kits_own_git_stays_in_the_repo(self):
        box = self.sandbox(init_git=True)
        os.chdir(box.home)
        self.assertEqual(box.git("rev-parse", "--show-toplevel"), f"{box.path}\n")
