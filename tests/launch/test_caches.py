"""Compile caches stay warm between sandboxes, and never change a result."""

import os
import signal

from skyreach_testkit import Isolation, Layout
from tests.process.running import ProcessCase, sh
from tests.support import PYTHON, needs_landlock, needs_program

# Prints its value, and each of its files that had to be compiled.
APP = """
import sys
sys.addaudithook(lambda event, args: event == "compile" and "app" in args[1][-15:] and print("compiled"))
from app import value
print(value.VALUE)
"""
# The kernel writes a file's first 60 bytes, and kills the process when it goes on to the rest.
KILLED_WHILE_CACHING = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (60, 60))
from app import value
"""


class CacheCase(ProcessCase):
    def setUp(self):
        super().setUp()
        for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "TSX_DISABLE_CACHE"):
            os.environ.pop(name, None)
        self.caches = self.base / ".caches"

    def output(self, *entry, **settings):
        with self.new_sandbox(**{"env": {"COVERAGE_*": None}, **settings}) as box:
            result = box.run(entry=entry)
            box.assert_exit(result, stderr="")
        return result.stdout.split()

    def entries(self):
        return sorted(path for path in self.caches.glob("*/*") if path.is_file())

    def clean(self, *args):
        return self.python("-m", "skyreach_testkit", "clean", *args).stdout


class Python(CacheCase):
    def setUp(self):
        super().setUp()
        self.write("app/__main__.py", APP)
        self.value = self.write("app/value.py", "VALUE = 1")

    def app(self, **settings):
        return self.output(PYTHON, "-m", "app", **settings)

    def test_a_module_is_compiled_once_and_the_project_stays_unwritten(self):
        self.assertEqual(self.app(), ["compiled", "1"])
        before = self.entries()
        for isolation in (Isolation(), None, Isolation(deny_read=["/"])):
            self.assertEqual(self.app(isolation=isolation), ["1"])
        self.assertEqual((self.entries(), list(self.project.glob("app/__pycache__"))), (before, []))

    def test_so_is_one_behind_a_console_script_or_an_alias(self):
        script = self.write("bin/tool", f"#!{PYTHON}\nimport sys; sys.path += [{str(self.project)!r}]\n{APP}")
        self.assertEqual([self.output(script) for _ in range(2)], [["compiled", "1"], ["1"]])
        self.assertEqual(self.output("sh", "-c", "app", aliases={"app": (PYTHON, "-m", "app")}), ["1"])

    def test_site_packages_stay_unwritten_even_without_isolation(self):
        site = self.home / "env/site-packages"
        site.mkdir(parents=True)
        (self.project / "app").rename(site / "app")
        settings = {"isolation": None, "env": {"PYTHONPATH": site, "COVERAGE_*": None}}
        self.assertEqual([self.app(**settings) for _ in range(2)], [["compiled", "1"], ["1"]])
        self.assertEqual(list(site.rglob("__pycache__")), [])

    def test_an_edit_is_seen_even_with_the_same_size_and_time(self):
        self.app()
        status, count = self.value.stat(), len(self.entries())
        self.value.write_text("VALUE = 2")
        os.utime(self.value, ns=(status.st_atime_ns, status.st_mtime_ns))
        self.assertEqual((self.app(), len(self.entries())), (["compiled", "2"], count))

    def test_a_damaged_entry_is_made_again(self):
        self.app()
        for damage in (
            lambda data: b"",
            lambda data: data[:40],
            lambda data: data.replace(b"VALUE", b"OTHER"),
        ):
            for entry in self.entries():
                entry.write_bytes(damage(entry.read_bytes()))
            self.assertEqual([self.app(), self.app()], [["compiled", "1"], ["1"]])

    def test_so_is_one_whose_writer_was_killed(self):
        self.write("app/killed.py", KILLED_WHILE_CACHING)
        with self.new_sandbox(env={"COVERAGE_*": None}) as box:
            self.assertEqual(box.run([PYTHON, "-m", "app.killed"]).returncode, -signal.SIGXFSZ)
        self.assertIn(60, [entry.stat().st_size for entry in self.entries()])
        self.assertEqual([self.app(), self.app()], [["compiled", "1"], ["1"]])

    def test_a_stranger_in_the_caches_place_is_left_alone(self):
        mine = self.write(self.caches / "mine", "mine")
        self.assertEqual([self.app()[-1], self.clean().count("caches")], ["1", 0])
        self.assertEqual(list(self.caches.iterdir()), [mine])

    def test_the_sandboxs_own_files_get_their_bytecode_beside_them(self):
        self.app()
        before, box = self.entries(), self.sandbox(layout=Layout({"own.py": ""}), env={"COVERAGE_*": None})
        box.write(box.tmp / "temporary.py", "")
        code = "import os, sys; sys.path += [os.environ['TMPDIR']]; import own, temporary"
        box.run([PYTHON, "-c", code], check=True)
        self.assertEqual([len(list(top.glob("__pycache__/*"))) for top in (box.path, box.tmp)], [1, 1])
        self.assertEqual(self.entries(), before)

    def test_the_users_settings_and_sitecustomize_are_respected(self):
        for name, value in (("PYTHONDONTWRITEBYTECODE", "1"), ("PYTHONPYCACHEPREFIX", "{home}/pyc")):
            self.assertEqual(self.app(env={name: value, "COVERAGE_*": None}), ["compiled", "1"])
        self.assertFalse(self.caches.exists())
        env = {"PYTHONPATH": self.write("site/sitecustomize.py", "print('own')").parent, "COVERAGE_*": None}
        self.assertEqual([self.app(env=env) for _ in range(2)], [["own", "compiled", "1"], ["own", "1"]])

    def test_parallel_commands_agree(self):
        box = self.sandbox(aliases={"app": (PYTHON, "-m", "app")}, env={"COVERAGE_*": None})
        result = sh(box, "for n in 1 2 3 4 5 6; do app | tail -n 1 & done; wait")
        box.assert_exit(result, stdout="1\n" * 6, stderr="")

    def test_clean_removes_them_unless_they_are_in_use(self):
        with self.new_sandbox(env={"COVERAGE_*": None}) as box:
            box.run([PYTHON, "-m", "app"], check=True)
            self.assertIn("skipped the caches", self.clean())
        self.assertIn("would remove the caches", self.clean("--dry-run"))
        self.assertNotIn("caches", self.clean("--older-than", "1d"))
        self.assertEqual(self.app(), ["1"])
        self.assertIn("removed the caches", self.clean())
        self.assertCountEqual(os.listdir(self.base), [".gitignore", ".skyreach-test-root"])
        self.assertEqual(self.app(), ["compiled", "1"])

    @needs_landlock
    def test_the_rest_of_the_base_stays_closed(self):
        box = self.sandbox(env={"COVERAGE_*": None})
        result = box.run([PYTHON, "-c", f"open({str(self.caches / 'stray')!r}, 'w')"])
        self.assertIn("PermissionError", result.stderr)


@needs_program("tsx")
class Tsx(CacheCase):
    def setUp(self):
        super().setUp()
        self.main = self.write("cli/main.ts", "const value: number = 1; console.log(value);")

    def state(self):
        return {path.name: path.stat().st_mtime_ns for path in self.entries() if "expiry" not in path.name}

    def test_a_file_is_compiled_once_and_an_edit_is_seen(self):
        self.assertEqual(self.output("tsx", "cli/main.ts"), ["1"])
        first = self.state()
        self.assertEqual((self.output("tsx", "cli/main.ts"), self.state()), (["1"], first))
        self.assertTrue(first)
        self.main.write_text(self.main.read_text().replace("1", "2"))
        self.assertEqual(self.output("tsx", "cli/main.ts"), ["2"])
        for entry in self.entries():
            entry.write_text('{"code": "conso')
        self.assertEqual(self.output("tsx", "cli/main.ts"), ["2"])

    def test_the_sandboxs_own_files_do_not_pile_up_and_other_commands_see_an_empty_tmpdir(self):
        self.output("tsx", "cli/main.ts")
        before = self.state()
        self.assertEqual(
            self.output("tsx", "own.ts", layout=Layout({"own.ts": "console.log(3 as 3)"})), ["3"]
        )
        self.assertEqual(self.state(), before)
        self.assertEqual(self.output("sh", "-c", 'ls -A "$TMPDIR"'), [])

    def test_two_sandboxes_at_once_each_have_a_folder_and_a_kept_one_has_none(self):
        def two(box):
            box.run(["tsx", self.main], check=True)
            self.output("tsx", "cli/main.ts")

        for _ in range(2):
            self.report_of_failure(two)
        self.assertEqual(len({path.parent for path in self.entries()}), 2)
        self.assertEqual(list(self.base.glob("suite/*.kit/tmp/*/*")), [])

    def test_the_users_settings_are_respected(self):
        own = self.write("own.cjs", "if (require('worker_threads').isMainThread) console.log('own')")
        env = {"TSX_DISABLE_CACHE": "1", "NODE_OPTIONS": f"--require {own}"}
        self.assertEqual(self.output("tsx", "cli/main.ts", env=env)[-2:], ["own", "1"])
        self.assertFalse(self.caches.exists())

    def test_a_missing_script_names_the_attributes(self):
        box = self.sandbox()
        for entry in (
            ["tsx", "cli/gone.ts"],
            ["node", "--import", "a/b.js", "cli/main.ts"],
            [PYTHON, "a.py"],
        ):
            with self.assertRaisesRegex(FileNotFoundError, "entry=.*command_entry"):
                box.run(entry=entry)
        box.assert_exit(box.run(entry=["sh", "-ec", "touch made.py"]))
        box.stub("tsx").on()
        box.assert_exit(box.run(entry=["tsx", "cli/gone.ts"]))
