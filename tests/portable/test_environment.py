"""The variables that a command starts with, and the clock and caches that they bring."""

import json
import os
from pathlib import Path
from unittest import mock

from tests.portable.support import IS_WINDOWS, only_on_windows, python
from tests.support import CHECKOUT, ScratchCase, needs_program

PRINT_ENVIRON = python("import json, os; print(json.dumps(dict(os.environ)))")
PRINT_HOME = python("import pathlib; print(pathlib.Path.home())")


def environ_of(box, **options):
    return box.run(PRINT_ENVIRON, check=True, **options).json()


class PrivateFolders(ScratchCase):
    def test_python_finds_them(self):
        box = self.sandbox()
        code = """
            import os, pathlib, tempfile
            print(pathlib.Path.home(), os.path.realpath(tempfile.gettempdir()), sep="\\n")
            print(os.environ["REPO_ROOT"], os.getcwd(), sep="\\n")
        """
        printed = box.run(python(code)).stdout.splitlines()
        self.assertEqual(printed, [str(box.home), str(box.tmp), str(box.path), str(box.path)])

    @needs_program("node")
    def test_node_finds_them(self):
        box = self.sandbox()
        code = "console.log(JSON.stringify([os.homedir(), fs.realpathSync(os.tmpdir())]))"
        self.assertEqual(box.run(["node", "-e", code]).json(), [str(box.home), str(box.tmp)])

    def test_no_variable_names_the_real_home(self):
        self.machine_has(TOOL_CONFIG=self.home / "tool.ini")
        env = environ_of(self.sandbox())
        self.assertEqual([name for name, value in env.items() if str(self.home) in value], [])

    def test_the_tests_own_home_wins(self):
        box = self.sandbox()
        other = box.path / "other"
        self.assertEqual(box.run(PRINT_HOME, env={"HOME": other}).stdout, f"{other}\n")

    def test_the_kits_folders_in_the_home_are_no_change(self):
        box = self.sandbox()
        with box.assert_unchanged():
            box.run(python("pass"))

    def test_packages_of_the_real_user_site_are_found(self):
        self.machine_has(PYTHONUSERBASE=None)
        ask = "import site; print(site.getusersitepackages())"
        site = self.python("-c", ask).stdout.strip()
        os.makedirs(site)
        self.assertEqual(Path(self.sandbox().run(python(ask)).stdout.strip()), Path(site))


@only_on_windows
class WindowsHome(ScratchCase):
    def assertHomeIs(self, env, home):
        self.assertEqual(
            [env["HOME"], env["USERPROFILE"], env["HOMEDRIVE"] + env["HOMEPATH"]], [str(home)] * 3
        )
        self.assertEqual(env["APPDATA"], str(home / "AppData/Roaming"))
        self.assertEqual(env["LOCALAPPDATA"], str(home / "AppData/Local"))

    def test_all_its_names_lead_to_folders_of_the_sandbox(self):
        box = self.sandbox()
        env = environ_of(box, env={"XDG_*": None})
        self.assertHomeIs(env, box.home)
        self.assertEqual([env["TEMP"], env["TMP"]], [str(box.tmp)] * 2)
        self.assertTrue(os.path.isdir(env["APPDATA"]) and os.path.isdir(env["LOCALAPPDATA"]))
        self.assertEqual({"TMUX_TMPDIR", "SCREENDIR"} & env.keys(), set())
        self.assertEqual(os.listdir(self.tmp), [])

    def test_the_others_follow_the_one_that_the_test_sets(self):
        box = self.sandbox()
        other = box.path / "other"
        for setting in ({"UserProfile": other}, {"HOME": other}, {"HOMEPATH": os.path.splitdrive(other)[1]}):
            with self.subTest(setting):
                self.assertHomeIs(environ_of(box, env=setting), other)
        self.assertEqual(environ_of(box, env={"Temp": other})["TMP"], str(other))

    def test_unsetting_one_leaves_the_home_private(self):
        box = self.sandbox()
        for name in ("HOME", "USERPROFILE"):
            self.assertEqual(box.run(PRINT_HOME, env={name: None}).stdout, f"{box.home}\n")

    def test_a_version_manager_stays_in_the_real_home(self):
        self.machine_has(VOLTA_HOME=None, HOME=None)
        volta = self.home / "AppData/Local/Volta"
        volta.mkdir()
        self.assertEqual(environ_of(self.sandbox())["VOLTA_HOME"], str(volta))


class Names(ScratchCase):
    def test_case_counts_as_the_system_has_it(self):
        env = environ_of(self.sandbox(env={"Colour": "red"}), env={"COLOUR": "blue", "pager": None})
        self.assertEqual(env["COLOUR"], "blue")
        self.assertEqual(("Colour" in env, "PAGER" in env), (not IS_WINDOWS, not IS_WINDOWS))

    def test_a_copy_of_the_environment_counts_by_its_differences(self):
        box = self.sandbox()
        spell = str.title if IS_WINDOWS else str
        copy = {spell(name): value for name, value in os.environ.items()}
        self.assertEqual(box.run(PRINT_HOME, env=copy).stdout, f"{box.home}\n")

    def test_what_npm_exports_is_withheld(self):
        names = ["npm_lifecycle_event", "npm_config_registry", "npm_config_cache"]
        self.machine_has({name.upper() if IS_WINDOWS else name: "x" for name in names})
        self.assertEqual({name.lower() for name in environ_of(self.sandbox())} & set(names), set())

    def test_a_variable_set_between_the_import_and_the_first_use_is_the_suites(self):
        code = f"""
import os, skyreach_testkit
os.environ["TZ"] = "EST5"
with skyreach_testkit.Sandbox() as box:
    print(box.run({PRINT_ENVIRON!r}).json()["TZ"])
"""
        done = self.python("-c", code)
        self.assertEqual(done.stdout, "EST5\n", done.stderr)

    def test_what_the_run_started_with_is_the_machines_on_any_drive(self):
        code = f"""
import skyreach_testkit
with skyreach_testkit.Sandbox(project_root={str(self.project)!r}) as box:
    env = box.run({PRINT_ENVIRON!r}).json()
    print(env["TZ"], env.get("CI"))
"""
        done = self.python("-c", code, env={"TZ": "EST5", "CI": "true"}, cwd=CHECKOUT)
        self.assertEqual(done.stdout, "UTC None\n", done.stderr)


@only_on_windows
class WindowsNames(ScratchCase):
    def test_globs_and_path(self):
        self.machine_has(APP_MODE="x")
        env = environ_of(self.sandbox(), env={"app_*": None, "Path": "C:\\tools"})
        self.assertEqual((env.get("APP_MODE"), env["PATH"]), (None, "C:\\tools"))

    def test_the_sandboxs_dict(self):
        box = self.sandbox(env={"Mode": "a", "Other": "b"})
        self.assertEqual((box.env["Mode"], box.env.get("mode"), "mode" in box.env), ("a", "a", True))
        box.env["mode"] = "b"
        box.env |= {"MODE": "c"}
        box.env.update(mode="d")
        del box.env["other"]
        env = environ_of(box)
        self.assertEqual((env["MODE"], env.get("OTHER")), ("d", None))

    def test_deleting_a_pin_in_the_environment(self):
        self.machine_has(PAGER=None)
        box = self.sandbox()
        os.environ.pop("pager", None)
        self.assertNotIn("PAGER", environ_of(box))

    def test_systemroot_always_arrives(self):
        box = self.sandbox()
        wanted = os.environ["SYSTEMROOT"]
        for setting in ({"*": None}, {"SystemRoot": None}):
            self.assertEqual(environ_of(box, env=setting)["SYSTEMROOT"], wanted)
        with mock.patch.dict(os.environ, clear=True):
            self.assertEqual(environ_of(box)["SYSTEMROOT"], wanted)


class Text(ScratchCase):
    def test_python_reads_and_prints_utf8(self):
        self.machine_has(PYTHONIOENCODING="cp1252", PYTHONUTF8="0")
        result = self.sandbox().run(python("print(ascii(input()), '\\xe9\\u2603')"), input="\u2603\n")
        self.assertEqual(result.stdout, "'\\u2603' \xe9\u2603\n")


class Clock(ScratchCase):
    def setUp(self):
        super().setUp()
        self.box = self.sandbox()
        self.box.set_clock("2026-07-11T08:00:00Z")

    def test_python(self):
        code = """
            import datetime, json, os, time
            has_all = hasattr(time, "clock_gettime") == (os.name != "nt")
            print(json.dumps([str(datetime.datetime.now()), time.strftime("%H"), has_all]))
        """
        self.assertEqual(self.box.run(python(code)).json(), ["2026-07-11 08:00:00", "08", True])

    @needs_program("node")
    def test_node(self):
        result = self.box.run(["node", "-p", "JSON.stringify([new Date(), new Date().getHours()])"])
        self.assertEqual(json.loads(result.stdout), ["2026-07-11T08:00:00.000Z", 8])


class Bytecode(ScratchCase):
    def test_the_projects_is_shared_and_stays_out_of_the_project(self):
        self.write("app.py", "print('one')")
        box = self.sandbox(entry=[python("")[0], "-m", "app"])
        self.assertEqual(box.run().stdout, "one\n")
        self.assertEqual(list(self.project.glob("__pycache__")), [])
        entries = [path for path in self.base.rglob("*") if path.is_file() and path.parent.name == "python"]
        self.assertTrue(any(b"app.py" in path.read_bytes() for path in entries))
        self.write("app.py", "print('three')")
        self.assertEqual(box.run().stdout, "three\n")


class GoCache(ScratchCase):
    def test_it_is_shared_unless_the_test_places_it(self):
        self.write("bin/go", '#!/bin/sh\necho "[$GOCACHE]"\n')
        self.write("bin/go.cmd", "@echo [%GOCACHE%]\n")
        self.machine_has(GOCACHE=None)
        box = self.sandbox(entry=["bin/go"])
        self.assertEqual(box.run().stdout, f"[{self.base / '.caches/go'}]\n")
        parent = "LocalAppData" if IS_WINDOWS else "XDG_CACHE_HOME"
        self.assertEqual(box.run(env={parent: box.tmp}).stdout, "[]\n")
