import os
import shutil
import sys
import sysconfig
from pathlib import Path
from unittest import mock

from skyreach_testkit import Contains, Layout
from tests.support import PYTHON, ScratchCase, needs_program, sh


class EnvironmentCase(ScratchCase):
    def seen(self, box=None, **options):
        printed = (box or self.sandbox()).run([shutil.which("env"), "-0"], check=True, **options).stdout
        return dict(entry.split("=", 1) for entry in printed.split("\0")[:-1])

    def values(self, names, box=None, **options):
        return [*map(self.seen(box, **options).get, names.split())]


class Pinned(EnvironmentCase):
    def test_the_parents_variables_are_inherited_as_they_are_at_each_command(self):
        box = self.sandbox()
        for value in ("one", "two\nlines {repo}"):
            os.environ["MINE"] = value
            before = dict(os.environ)
            self.assertEqual(self.seen(box)["MINE"], value)
            self.assertEqual(os.environ, before)

    def test_each_way_to_change_or_replace_os_environ_is_seen(self):
        box = self.sandbox()
        for way in (
            lambda: mock.patch.dict(os.environb, {b"MINE": b"1"}),
            lambda: mock.patch.object(os, "environ", {**os.environ, "MINE": "1"}),
        ):
            with way():
                self.assertEqual(self.values("MINE", box), ["1"])
            self.assertEqual(self.values("MINE", box), [None])
        with mock.patch.object(os, "putenv"):
            os.environ["HOME"] = "/elsewhere"
            self.assertEqual(self.values("HOME", box), ["/elsewhere"])

    def test_terminal_time_zone_locale_pager_and_editor_are_the_same_everywhere(self):
        pinned = {"TERM": "xterm", "TZ": "UTC"}
        pinned.update(LANG="C.UTF-8", LC_ALL="C.UTF-8", PAGER="cat", EDITOR="true", GIT_TERMINAL_PROMPT="0")
        self.machine_has(dict.fromkeys(pinned, "personal"))
        seen = self.seen()
        self.assertEqual({name: seen[name] for name in pinned}, pinned)

    def test_personal_and_forcing_variables_are_unset(self):
        names = {"CLICOLOR_FORCE", "COLORTERM", "PY_COLORS", "PYTHON_COLORS", "CARGO_TERM_COLOR", "LC_TIME"}
        names |= {"LANGUAGE", "PYTHONIOENCODING", "MANPAGER", "VISUAL", "SSH_ASKPASS", "SSH_AUTH_SOCK"}
        names |= {"GIT_DIR", "GIT_INDEX_FILE", "GIT_EDITOR", "GIT_CONFIG_GLOBAL", "GIT_AUTHOR_NAME"}
        names |= {"XDG_CONFIG_DIRS", "FORCE_COLOR", "BASH_ENV", "SOURCE_DATE_EPOCH", "SKYREACH_CLOCK"}
        names |= {"NO_COLOR", "NODE_DISABLE_COLORS", "COLUMNS", "LINES", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"}
        self.machine_has(dict.fromkeys([*names, "GIT_SSL_CAINFO"], "1"))
        self.assertEqual(set(self.seen()) & {*names, "GIT_SSL_CAINFO"}, {"GIT_SSL_CAINFO"})

    def test_a_python_traceback_has_no_colour(self):
        self.machine_has(FORCE_COLOR="1", PYTHON_COLORS="1")
        box = self.sandbox()
        box.assert_exit(box.run([PYTHON, "-c", "1/0"]), 1, stderr=Contains("\nZeroDivisionError: division"))

    def test_the_repo_and_the_home_are_private_and_the_xdg_variables_unset(self):
        names = ["HOME", *(f"XDG_{kind}_HOME" for kind in ("CONFIG", "CACHE", "DATA", "STATE"))]
        os.environ.update(dict.fromkeys([*names, "REPO_ROOT", "PWD"], str(self.home)))
        box = self.sandbox(layout=Layout({"~/.config/app": "mine", "sub/": None}))
        seen = self.seen(box, cwd="sub")
        self.assertEqual((seen["REPO_ROOT"], seen["PWD"]), (str(box.path), f"{box.path}/sub"))
        self.assertEqual({name: seen[name] for name in names if name in seen}, {"HOME": str(box.home)})
        self.assertEqual(Path(seen["HOME"], ".config/app").read_text(), "mine")

    def test_columns_and_lines_are_set_only_for_a_size_with_a_stdout_that_is_no_terminal(self):
        box = self.sandbox()
        for options, expected in [
            ({}, ""),
            ({"size": (80, 24)}, "80 24"),
            ({"size": (40, 9), "tty": ("stdin", "stderr")}, "40 9"),
            ({"size": (40, 9), "tty": True}, ""),
            ({"tty": ("stdin",)}, ""),
        ]:
            with self.subTest(options):
                self.assertEqual(sh(box, "echo $COLUMNS $LINES", **options).stdout.strip(), expected)

    def test_a_replaced_path_gains_only_stubs_and_aliases(self):
        self.write("bin/gpg-connect-agent", "#!/bin/sh")
        box = self.sandbox(aliases={"other": ["/bin/sh"]})
        path = self.seen(box, env={"PATH": "{project}/bin"})["PATH"]
        self.assertEqual(path, f"{box.path}.kit/stubs:{box.path}.kit/aliases:{self.project}/bin")

    def test_tmpdir_is_private_and_short_enough_for_a_socket(self):
        box = self.sandbox("a long title " * 10, env={"COVERAGE_*": None})
        seen = self.seen(box)
        self.assertEqual(Path(seen["TMPDIR"]).resolve(), box.home.parent / "tmp")
        self.assertEqual({seen["TMP"], seen["TEMP"], seen["XDG_RUNTIME_DIR"]}, {seen["TMPDIR"]})
        box.run([PYTHON, "-c", "import multiprocessing as m; m.Manager().shutdown()"], check=True)

    def test_stdin_is_empty_unless_given_and_nothing_is_a_terminal(self):
        script = "cat; test -t 0 -o -t 1 || (: </dev/tty) 2>/dev/null || echo none"
        self.assertEqual(self.sandbox().run(["sh", "-c", script]).stdout, "none\n")

    def test_relative_paths_keep_the_meaning_that_they_had_at_the_start(self):
        os.chdir(self.project)
        os.environ.update(PYTHONPATH="src:.:/abs", LD_LIBRARY_PATH="$ORIGIN/x", COVERAGE_FILE="out/cov")
        box = self.sandbox()
        os.chdir(self.tmp)
        seen = self.seen(box)
        self.assertEqual(seen["PYTHONPATH"], f"{self.project}/src:{self.project}:/abs")
        self.assertEqual(seen["LD_LIBRARY_PATH"], "$ORIGIN/x")
        self.assertEqual(seen["COVERAGE_FILE"], f"{self.project}/out/cov")


class Overrides(EnvironmentCase):
    def test_a_tests_env_overrides_or_unsets_anything(self):
        mine = {"TZ": "EST5", "HOME": "/x", "REPO_ROOT": "/y", "GIT_DIR": "z", "TERM": ""}
        seen = self.seen(env={**mine, "PAGER": None})
        self.assertEqual({name: seen[name] for name in mine}, mine)
        self.assertNotIn("PAGER", seen)

    def test_a_commands_env_wins_over_the_sandboxs_for_that_command(self):
        box = self.sandbox(env={"A": "1", "B": "1"})
        box.env["C"] = Path("path")
        self.assertEqual([*map(self.seen(box, env={"A": "2", "B": None}).get, "ABC")], ["2", None, "path"])
        self.assertEqual([*map(self.seen(box).get, "ABC")], ["1", "1", "path"])

    def test_a_glob_unsets_only_inherited_names(self):
        os.environ.update(NOTES_A="1", NOTES_B="1", NOTESX="1")
        box = self.sandbox()
        seen = self.seen(box, env={"NOTES_B": "2", "NOTES_*": None})
        self.assertEqual([*map(seen.get, ["NOTES_A", "NOTES_B", "NOTESX"])], [None, "2", "1"])
        bare = self.seen(box, env={"*": None})
        self.assertEqual((bare.get("NOTESX"), bare["HOME"]), (None, str(box.home)))

    def test_only_the_exact_placeholders_are_filled_in(self):
        box = self.sandbox()
        seen = self.seen(box, env={"A": '{repo}:{home}:{project}:{REPO}:{"json": 1}'})
        self.assertEqual(seen["A"], f'{box.path}:{box.home}:{self.project}:{{REPO}}:{{"json": 1}}')

    def test_a_bad_env_is_refused(self):
        box = self.sandbox()
        for env, error, message in [
            (["A=1"], TypeError, "must be a mapping"),
            ({"A": 1}, TypeError, r"env\['A'\].*str\(\)"),
            ({"A=B": "1"}, ValueError, "without '='"),
            ({"A*": "1"}, ValueError, "can only unset"),
        ]:
            with self.subTest(env), self.assertRaisesRegex(error, message):
                box.run(["true"], env=env)


class Toolchains(EnvironmentCase):
    def test_version_managers_in_the_real_home_keep_working(self):
        for variable, folder in {
            "RUSTUP_HOME": ".rustup",
            "CARGO_HOME": ".cargo",
            "PYENV_ROOT": ".pyenv",
            "ASDF_DATA_DIR": ".asdf",
            "VOLTA_HOME": ".volta",
            "MISE_DATA_DIR": ".local/share/mise",
            "MISE_CONFIG_DIR": ".config/mise",
        }.items():
            self.machine_has({variable: None})
            self.write(self.home / folder / "version", variable)
            shim = f'#!/bin/sh\ncat "${{{variable}:-$HOME/{folder}}}/version"\n'
            shims = self.write(self.home / folder / "shims/tool", shim).parent
            with self.subTest(variable):
                result = self.sandbox().run(["tool"], env={"PATH": f"{shims}:{os.defpath}"})
                self.assertEqual((result.stdout, result.stderr), (variable, ""))

    def test_a_managers_own_variable_and_xdg_are_honoured_and_a_missing_one_is_not_invented(self):
        self.machine_has(MISE_DATA_DIR=None, VOLTA_HOME=None)
        for folder in (".pyenv", "elsewhere", "data/mise"):
            (self.home / folder).mkdir(parents=True)
        os.environ.update(PYENV_ROOT=f"{self.home}/elsewhere", XDG_DATA_HOME=f"{self.home}/data")
        found = [*map(self.seen().get, ["PYENV_ROOT", "MISE_DATA_DIR", "VOLTA_HOME"])]
        self.assertEqual(found, [f"{self.home}/elsewhere", f"{self.home}/data/mise", None])

    def test_one_that_comes_or_goes_between_two_sandboxes_is_noticed(self):
        self.machine_has(VOLTA_HOME=None)
        self.assertEqual(self.values("VOLTA_HOME"), [None])
        (self.home / ".volta").mkdir()
        self.assertEqual(self.values("VOLTA_HOME"), [f"{self.home}/.volta"])
        (self.home / ".volta").rmdir()
        self.assertEqual(self.values("VOLTA_HOME"), [None])

    def test_asdf_finds_its_default_versions_unless_the_layout_has_its_own(self):
        self.write(self.home / ".tool-versions", "real")
        for files, expected in [({}, "real"), ({"~/.tool-versions": "own"}, "own")]:
            result = self.sandbox(layout=Layout(files)).run(["sh", "-c", "cat ~/.tool-versions"])
            self.assertEqual(result.stdout, expected)

    def test_pythons_user_site_keeps_working(self):
        self.machine_has(PYTHONUSERBASE=None, PYTHONNOUSERSITE=None)
        site = sysconfig.get_path("purelib", "posix_user", {"userbase": f"{self.home}/.local"})
        self.write(f"{site}/mine.py", "print('found')")
        # A virtual environment has no user site.
        result = self.sandbox().run([os.path.realpath(sys._base_executable), "-c", "import mine"])
        self.assertEqual(result.stdout, "found\n", result)


@needs_program("git")
class Git(EnvironmentCase):
    def test_a_new_repo_can_commit_and_its_own_author_is_honoured(self):
        self.write(self.home / ".gitconfig", "[commit]\ngpgsign = true\n[user]\nname = Personal\n")
        commit = "git commit -q --allow-empty -m x"
        script = f"git init -q; {commit}; git config user.name Own; {commit}; git log --format=%an main"
        result = self.sandbox().run(["sh", "-ec", script])
        self.assertEqual((result.stdout, result.stderr), ("Own\nTest Author\n", ""))


class WorkingDirectory(EnvironmentCase):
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
