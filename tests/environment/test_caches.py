"""Compile caches stay warm between sandboxes, and never change a result."""

import os
import py_compile
import signal

from skyreach_testkit import Contains, Isolation, Layout
from tests.process.running import ProcessCase
from tests.support import PYTHON, needs_landlock, needs_program, program, sh

# Prints its value, and each of its files that had to be compiled.
APP = """
import sys
sys.addaudithook(lambda event, args: event == "compile" and "app" in args[1][-15:] and print("compiled"))
from app import value
print(value.VALUE)
"""
# The kernel writes a file's first 60 bytes, and kills the process when it goes on to the rest.
KILLED_WHILE_CACHING = program("environment/killed_while_caching.py")
# Each turns VALUE = 1 into VALUE = 2.
OWN_WAYS_TO_COMPILE = (
    "Loader.source_to_code = lambda self, data, path, *_: compile(data.replace(b'1', b'2'), path, 'exec')",
    """
import builtins
real = compile
builtins.compile = lambda data, *args, **options: real(data.replace(b"= 1", b"= 2"), *args, **options)
""",
    program("environment/own_loader.py"),
)
WITH_CODEC = """
import codecs, sys
decode = lambda data, errors="strict": (bytes(data).decode().replace("1", sys.argv[1]), len(data))
codecs.register(lambda name: codecs.CodecInfo(None, decode) if name == "own" else None)
import coded
"""
WITH_A_BUILD = program("environment/with_a_build.py")


class CacheCase(ProcessCase):
    def setUp(self):
        super().setUp()
        self.machine_has(PYTHONDONTWRITEBYTECODE=None, PYTHONPYCACHEPREFIX=None, TSX_DISABLE_CACHE=None)
        self.caches = self.base / ".caches"

    def output(self, *entry, **settings):
        with self.new_sandbox(**{"env": {"COVERAGE_*": None}, **settings}) as box:
            result = box.run(entry=entry)
            box.assert_exit(result, stderr="")
        return result.stdout.split()

    def entries(self):
        return sorted(path for path in self.caches.glob("*/*") if path.is_file())


class Python(CacheCase):
    def setUp(self):
        super().setUp()
        self.write("app/__main__.py", APP)
        self.value = self.write("app/value.py", "VALUE = 1")

    def app(self, **settings):
        return self.output(PYTHON, "-m", "app", **settings)

    def edit_within_the_second(self, path, text):
        status = path.stat()
        path.write_text(text)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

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
        count = len(self.entries())
        self.edit_within_the_second(self.value, "VALUE = 2")
        self.assertEqual((self.app(), len(self.entries())), (["compiled", "2"], count))

    def test_the_projects_own_stale_pyc_is_not_run(self):
        py_compile.compile(self.value, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
        self.edit_within_the_second(self.value, "VALUE = 2")
        self.assertEqual(self.python("-Bm", "app").stdout, "1\n")
        self.assertEqual([self.app(), self.app()], [["compiled", "2"], ["2"]])

    def test_nor_is_the_sandboxs(self):
        box = self.sandbox(env={"COVERAGE_*": None})
        module = box.write("own.py", "print(1)")
        os.utime(module, (1000.1, 1000.1))
        box.assert_exit(box.run([PYTHON, "-c", "import own"]), stdout="1\n")
        [pyc] = box.path.glob("__pycache__/*")
        module.write_text("print(2)")
        os.utime(pyc, (1000.2, 1000.2))
        os.utime(module, (1000.3, 1000.3))
        box.assert_exit(box.run([PYTHON, "-c", "import own"]), stdout="2\n")

    def test_an_installed_package_keeps_its_own_bytecode_while_python_accepts_that(self):
        site = self.home / "env/site-packages"
        site.mkdir(parents=True)
        value = (self.project / "app").rename(site / "app") / "value.py"
        py_compile.compile(value, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
        env = {"PYTHONPATH": site, "COVERAGE_*": None}
        self.assertEqual(self.app(env=env), ["1"])
        value.write_text("VALUE = 22")
        self.assertEqual([self.app(env=env), self.app(env=env)], [["compiled", "22"], ["22"]])

    def test_a_module_that_warns_does_so_in_each_run_even_after_one_that_ignored_it(self):
        self.write("identity.py", "x = 1\nx is 1")
        self.write("escape.py", "'\\d'")
        box = self.sandbox(env={"COVERAGE_*": None, "PYTHONPATH": "{project}"})
        box.assert_exit(box.run([PYTHON, "-Wignore", "-c", "import identity, escape"]), stderr="")
        for _ in range(2):
            self.assertEqual(box.run([PYTHON, "-c", "import identity"]).stderr.count("SyntaxWarning"), 1)
        for module in ("identity", "escape"):
            result = box.run([PYTHON, "-Werror", "-c", f"import {module}"])
            box.assert_exit(result, 1)
            self.assertIn("SyntaxError", result.stderr)
            self.assertNotIn("skyreach_bytecode", result.stderr)

    def test_a_program_that_compiles_in_its_own_way_neither_leaves_nor_gets_bytecode(self):
        box = self.sandbox(env={"COVERAGE_*": None, "PYTHONPATH": "{project}"})
        show = "from app import value; print(value.VALUE)"
        for hook in OWN_WAYS_TO_COMPILE:
            with self.subTest(hook):
                self.value.touch()
                hooked = f"from importlib.machinery import SourceFileLoader as Loader\n{hook}\n{show}"
                printed = [box.run([PYTHON, "-c", code]).stdout for code in (hooked, show, hooked)]
                self.assertEqual(printed, ["2\n", "1\n", "2\n"])

    def test_a_codec_rewrites_the_source_in_each_run(self):
        self.write("coded.py", "# coding: own\nprint(1)")
        box = self.sandbox(env={"COVERAGE_*": None, "PYTHONPATH": "{project}"})
        for digit in "23":
            box.assert_exit(box.run([PYTHON, "-c", WITH_CODEC, digit]), stdout=f"{digit}\n")

    def test_a_project_below_a_folder_named_builds_is_cached(self):
        folder = self.scratch / "builds/job-1758158762762"
        folder.mkdir(parents=True)
        self.project = self.project.rename(folder / "app")
        self.assertEqual([self.app(), self.app()], [["compiled", "1"], ["1"]])

    def test_and_the_entries_of_its_builds_are_in_their_own_folders(self):
        self.write("inner.py", WITH_A_BUILD)
        done = self.python("inner.py", env={"TEST_REPO_BASE": str(self.scratch / "builds/42/base")})
        self.assertEqual((done.stdout, done.stderr), ("1\n", ""))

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
        self.assertEqual([self.app()[-1], self.run_kit("clean").stdout.count("caches")], ["1", 0])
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

    @needs_landlock
    def test_it_is_warm_under_a_prefix_that_commands_cannot_write_to(self):
        prefix = self.home / "pyc"
        env = {"PYTHONPYCACHEPREFIX": prefix, "COVERAGE_*": None}
        self.assertEqual([self.app(env=env) for _ in range(2)], [["compiled", "1"], ["1"]])
        self.edit_within_the_second(self.value, "VALUE = 2")
        self.assertEqual(self.app(env=env), ["compiled", "2"])
        self.assertFalse(prefix.exists())

    @needs_landlock
    def test_so_are_the_sandboxs_own_modules_whose_bytecode_goes_with_it(self):
        layout = Layout({"main.py": APP, "app/value.py": "VALUE = 3"})
        env = {"PYTHONPYCACHEPREFIX": self.home / "pyc", "COVERAGE_*": None}
        with self.new_sandbox(layout=layout, env=env) as box:
            printed = [box.run([PYTHON, "main.py"], check=True).stdout for _ in range(2)]
            self.assertEqual((printed, list(box.path.rglob("*.pyc"))), (["compiled\n3\n", "3\n"], []))
        self.assertEqual(list(self.caches.glob("python/*/*")), [])

    def test_a_prefix_that_commands_can_write_to_is_used_as_python_would(self):
        prefix = self.write(self.home / "pyc/keep", "").parent
        env = {"PYTHONPYCACHEPREFIX": prefix, "COVERAGE_*": None}
        printed = [self.app(env=env, isolation=Isolation(allow_write=[prefix])) for _ in range(2)]
        self.assertEqual((printed, len(list(prefix.rglob("value.*.pyc")))), ([["compiled", "1"], ["1"]], 1))

    def test_parallel_commands_agree(self):
        box = self.sandbox(aliases={"app": (PYTHON, "-m", "app")}, env={"COVERAGE_*": None})
        result = sh(box, "for n in 1 2 3 4 5 6; do app | tail -n 1 & done; wait")
        box.assert_exit(result, stdout="1\n" * 6, stderr="")

    def test_clean_removes_them_unless_they_are_in_use(self):
        with self.new_sandbox(env={"COVERAGE_*": None}) as box:
            box.run([PYTHON, "-m", "app"], check=True)
            self.assertIn("skipped the caches", self.run_kit("clean").stdout)
        self.assertIn("would remove the caches", self.run_kit("clean", "--dry-run").stdout)
        self.assertNotIn("caches", self.run_kit("clean", "--older-than", "1d").stdout)
        self.assertEqual(self.app(), ["1"])
        self.assertIn("removed the caches", self.run_kit("clean").stdout)
        self.assertCountEqual(os.listdir(self.base), [".gitignore", ".skyreach-test-root"])
        self.assertEqual(self.app(), ["compiled", "1"])

    @needs_landlock
    def test_the_rest_of_the_base_stays_closed(self):
        box = self.sandbox(env={"COVERAGE_*": None})
        result = box.run([PYTHON, "-c", f"open({str(self.caches / 'stray')!r}, 'w')"])
        box.assert_exit(result, 1, stderr=Contains("PermissionError"))


class WhoGetsOne(CacheCase):
    def caches_for(self, args=(), **settings):
        """The programs are stand-ins that show what they were started with."""
        with self.new_sandbox(**settings) as box:
            shown = box.run(args, check=True).stdout
        return {name for name in ("shims", "tsx-") if name in shown}

    def setUp(self):
        super().setUp()
        show = '#!/bin/sh\n# Neither python nor yarn is needed.\nls "$TMPDIR"; echo "$PYTHONPATH"\n'
        for name in ("notes", "python9", "uv", "node", "tsx", "yarn"):
            self.write(f"node_modules/.bin/{name}", show)
        self.machine_has(PATH=f"{self.project}/node_modules/.bin:{os.environ['PATH']}")  # Before a real uv.

    def test_no_argument_decides(self):
        words = ["buy yarn", "feed python", "tsx", "python", "--import", "tsx"]
        for start in (["notes"], ["node", "/main.mod"], ["env", "notes"], ["sh", "-c", "notes"]):
            with self.subTest(start):
                self.assertEqual(self.caches_for([*start, *words]), set())
                self.assertEqual(self.caches_for(entry=[*start, *words]), set())
        self.assertEqual(self.caches_for(["notes"], aliases={"add": ["notes", *words]}), set())
        self.assertEqual(self.caches_for(["python9", "/main", "-I", *words]), {"shims"})
        self.assertFalse(list(self.caches.glob("tsx*")))

    def test_the_program_its_first_line_and_the_aliases_do(self):
        long_path = self.write("long", "#!/bin/sh\n'''exec' python9\n")
        for words, expected in [
            (["uv", "run"], {"shims"}),
            (["env", "A=1", "python9"], {"shims"}),
            ([self.write("script", "#!/usr/bin/env uv")], {"shims"}),
            ([long_path], {"shims"}),
            (["python9", "-I"], set()),
            (["yarn"], {"tsx-"}),
            (["node", "--import", "tsx/esm"], {"tsx-"}),
        ]:
            with self.subTest(words):
                self.assertEqual(self.caches_for(words), expected)
                self.assertEqual(self.caches_for(["notes"], aliases={"app": words}), expected)
        self.assertEqual(self.caches_for(["notes"], env={"NODE_OPTIONS": "--import=tsx"}), {"tsx-"})

    def test_what_a_program_leaves_in_tsxs_folder_reaches_no_other_test(self):
        script = 'for folder in "$TMPDIR"/tsx-*; do ls "$folder"; echo 1 > "$folder/note"; done'
        for _ in range(2):
            self.assertEqual(self.output("sh", "-ec", script, aliases={"app": ["tsx"]}), [])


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

        self.report_of_failure(two)
        # A quick stand-in shows as well that the next two take those folders, and start no others.
        folder = '"$TMPDIR"/' + self.entries()[0].parent.stem
        self.write("node_modules/.bin/tsx", f"#!/bin/sh\nmkdir -p {folder}; echo 1 > {folder}/1-ab")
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
