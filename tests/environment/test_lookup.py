import importlib
import os
import sys
import sysconfig
import tempfile
from pathlib import Path
from unittest import mock

from skyreach_testkit import Contains
from tests.support import PYTHON, ScratchCase, needs_program

ECHO = '#!/bin/sh\necho "$0" "$@"\n'


class EntryCase(ScratchCase):
    def setUp(self):
        super().setUp()
        self.box = self.sandbox(env={"COVERAGE_*": None})

    def output(self, *args, **options):
        return self.box.run(args, check=True, **options).stdout.strip()


class Words(EntryCase):
    def test_only_a_projects_file_among_the_first_two_words_is_made_absolute(self):
        for path in ("bin/app", "app.py", "scribe", "both.txt", "cli/x.ts"):
            self.write(path, ECHO)
        self.box.write("both.txt", "")
        for entry, args, expected in [
            (["bin/app"], [], "@/bin/app"),
            (["./bin/app", Path("cli/x.ts")], [], "@/bin/app @/cli/x.ts"),
            (["app.py"], [], "@/app.py"),
            (["echo", "app.py", "app.py"], ["app.py"], "@/app.py app.py app.py"),
            (["echo"], ["app.py"], "app.py"),
            (["echo", "scribe"], [], "scribe"),
            (["echo", "both.txt"], [], "both.txt"),
            (["echo", "cli/"], [], "cli/"),
            (["echo", "missing.py"], [], "missing.py"),
        ]:
            with self.subTest(entry):
                self.assertEqual(self.output(*args, entry=entry), expected.replace("@", str(self.project)))

    def test_placeholders_are_filled_in_the_entry_but_not_in_the_arguments(self):
        printed = self.output("{repo}", entry=["echo", "--in={repo}/x", "{home}", "{project}", "{other}"])
        self.assertEqual(printed, f"--in={self.box.path}/x {self.box.home} {self.project} {{other}} {{repo}}")

    def test_a_program_in_the_repo_is_relative_to_the_working_folder(self):
        self.write("run.sh", "#!/bin/sh\necho project\n")
        self.box.write("sub/run.sh", "#!/bin/sh\necho repo\n")
        self.assertEqual(self.output(entry=["./run.sh"], cwd="sub"), "repo")

    def test_changing_directory_does_no_harm(self):
        self.write("bin/app", ECHO)
        os.chdir(self.tmp)
        self.assertEqual(self.output(entry=["bin/app"]), f"{self.project}/bin/app")


class Lookup(EntryCase):
    def test_stubs_come_before_node_modules_in_and_above_the_project_and_then_path(self):
        self.machine_has(PATH=self.project / "on-path")
        self.box = self.sandbox()
        self.write("on-path/tool", ECHO)
        self.write("node_modules/.bin/tool/folder", "")
        self.assertEqual(self.output("tool"), f"{self.project}/on-path/tool")
        for folder in (self.scratch, self.project):
            self.write(folder / "node_modules/.bin/other", ECHO)
            self.write("on-path/other", ECHO)
            self.assertEqual(self.output("other"), f"{folder}/node_modules/.bin/other")
        self.box.stub("other").on(stdout="stub")
        self.assertEqual(self.output("other"), "stub")

    def test_the_interpreters_scripts_come_between_node_modules_and_path(self):
        self.machine_has(PATH="/first:/second")
        with self.assertRaises(FileNotFoundError) as caught:
            self.sandbox().run(["no-such-tool"])
        folders = ["/node_modules/.bin", sysconfig.get_path("scripts"), "/first", "/second"]
        self.assertEqual(str(caught.exception).split()[-4:], folders)

    def test_dash_m_finds_the_projects_packages_uninstalled(self):
        self.write("flat/__main__.py", "print('flat')")
        self.write("src/nested/__main__.py", "print('nested')")
        self.assertEqual(self.output(entry=[PYTHON, "-m", "flat"]), "flat")
        self.assertEqual(self.output(PYTHON, "-W", "ignore", "-Bm", "nested"), "nested")
        not_a_module = self.box.run([PYTHON, "-c", "import flat", "-m"])
        self.box.assert_exit(not_a_module, 1, stderr=Contains("No module named 'flat'"))

    def test_but_not_for_the_python_of_another_virtual_environment(self):
        self.write("src/notes.py", "print('source')")
        self.output(PYTHON, "-m", "venv", "--without-pip", "env")
        words = ["env/bin/python", "-m", "notes"]
        box = self.sandbox(aliases={"notes": [self.box.path / words[0], *words[1:]]})
        for result in (self.box.run(words), self.box.run(entry=words), box.run(["notes"])):
            self.assertEqual(result.returncode, 1)
            self.assertIn("No module named notes", result.stderr)
        [site] = self.box.path.glob("env/lib/*/site-packages")
        (site / "notes.py").write_text("print('installed')")
        self.assertEqual(self.output(*words), "installed")
        self.assertEqual(self.output(os.path.realpath(PYTHON), "-m", "notes"), "source")

    def test_another_programs_dash_m_changes_nothing(self):
        self.write("bin/app", '#!/bin/sh\necho "[$PYTHONPATH]"\n')
        self.assertEqual(self.output("-m", "x", entry=["bin/app"], env={"PYTHONPATH": None}), "[]")


class WhichCopy(EntryCase):
    """``python -m`` runs the copy that the test would import."""

    def setUp(self):
        super().setUp()
        self.site = self.scratch / "env/site-packages"
        self.machine_has(PYTHONPATH=self.site)
        self.enter(mock.patch.object(sys, "path", [*sys.path, str(self.site)]))

    def add(self, folder, package, text):
        self.write(f"{folder}/{package}/__init__.py", "")
        self.write(f"{folder}/{package}/__main__.py", text)
        importlib.invalidate_caches()

    def test_an_installed_copy_gets_no_help_from_the_project(self):
        self.add("src", "notes", "import forgotten")
        self.write("src/forgotten.py", "")
        self.assertEqual(self.output(PYTHON, "-m", "notes"), "")
        self.add(self.site, "notes", "import forgotten")
        self.write(self.site / "a_tool.py", "import notes.__main__")
        box = self.sandbox(aliases={"notes": [PYTHON, "-m", "notes"]})
        for words in (
            [PYTHON, "-m", "notes"],
            [PYTHON, "-Bmnotes.__main__"],
            ["notes"],
            [PYTHON, "-m", "a_tool"],
        ):
            with self.subTest(words):
                box.assert_exit(box.run(words), 1, stderr=Contains("No module named 'forgotten'"))
        box.assert_exit(box.run(["notes"], env={"PYTHONPATH": "{project}/src"}))

    def test_nor_does_it_from_a_helper_that_lies_in_the_project(self):
        self.add("src", "notes", "print('source')")
        self.add(self.site, "notes", "print('installed')")
        self.write("a_helper.py", "import notes.__main__")
        sys.path.append(str(self.project))
        self.assertEqual(self.output(PYTHON, "-m", "a_helper"), "installed")

    def test_a_tool_finds_a_project_that_is_not_installed(self):
        self.add("src", "notes", "print('source')")
        self.write(self.site / "a_tool.py", "import notes.__main__")
        self.assertEqual(self.output(PYTHON, "-m", "a_tool"), "source")

    def test_any_folder_that_the_test_imports_from(self):
        for folder in (".", "src", "lib"):
            self.add(folder, "notes", f"print({folder!r})")
        for folder in (".", "src", "lib"):
            with mock.patch.object(sys, "path", [str(self.project / folder), *sys.path]):
                self.assertEqual(self.output(PYTHON, "-m", "notes"), folder)

    def test_a_namespace_that_is_installed_only_in_part(self):
        self.add(self.site, "acme/other", "")
        self.add("src", "acme/notes", "print('source')")
        self.assertEqual(self.output(PYTHON, "-m", "acme.notes"), "source")
        self.assertNotIn("acme", sys.modules)


class Errors(EntryCase):
    def test_a_program_that_cannot_start_is_explained_with_a_cure(self):
        self.write("plain.sh", "echo")
        self.write("crlf.sh", "#!/bin/sh\r\n")
        self.write("bare.sh", "echo").chmod(0o755)
        for word, error, message in [
            ("nothing", FileNotFoundError, f"'nothing'.*command_entry.*{self.project}/node_modules/.bin"),
            (
                "out/app",
                FileNotFoundError,
                f"Build it.*command_entry.*{self.box.path}/out.*{self.project}/out",
            ),
            ("plain.sh", PermissionError, r"plain.sh is not an executable file.*chmod \+x"),
            ("{project}", PermissionError, "not an executable file"),
            ("crlf.sh", FileNotFoundError, "interpreter on its #! line.*CRLF"),
            ("bare.sh", OSError, "has no #! line"),
        ]:
            for start in (self.box.run, self.box.spawn):
                with (
                    self.subTest(word, start=start.__name__),
                    self.assertRaisesRegex(error, f"(?s){message}"),
                ):
                    start(entry=[word])

    @needs_program("node")
    def test_an_options_value_is_not_taken_for_the_script(self):
        self.box.write("node_modules/l/hook.mjs", "")
        self.box.write("m.js", "console.log('ran')")
        self.assertEqual(self.output(entry=["node", "--experimental-loader", "l/hook.mjs", "m.js"]), "ran")

    def test_a_script_is_missed_only_where_it_is_sure_to_be_one(self):
        for name in ("node", "tsx", "ruby", "bash", "python9", "tool.sh"):
            self.write(f"bin/{name}", ECHO)
        self.box.env["PATH"] = "{project}/bin"
        self.box.write("view.tsx", "")
        for entry in (
            "node --option-of-next-year new.js",
            "node --eval=1 argument.js",
            "python9 -Bm tool argument.py",
            "ruby -S installed.rb",
            "bash -s argument.sh",
            "bash tool.sh",
            "tsx view.js",
        ):
            with self.subTest(entry):
                self.box.assert_exit(self.box.run(entry=entry.split()))
        for entry in (
            "node --no-warnings --stack-size=9 --experimental-loader l/hook.mjs gone.js",
            "python9 -uX dev -Werror gone.py",
            "bash -eo pipefail gone.sh",
            "ruby -w -r set gone.rb",
        ):
            with self.subTest(entry), self.assertRaisesRegex(FileNotFoundError, "script 'gone"):
                self.box.run(entry=entry.split())

    def test_bad_words_are_refused(self):
        for options, error, message in [
            ({}, ValueError, "nothing to run.*command_entry"),
            ({"args": "ls -l"}, TypeError, "args must be a list"),
            ({"entry": "ls"}, TypeError, "entry must be a list"),
            ({"args": ["sleep", 1]}, TypeError, "convert it with str"),
            ({"args": ["echo", "\0"]}, ValueError, "NUL"),
        ]:
            with self.subTest(options), self.assertRaisesRegex(error, message):
                self.box.run(**options)


class UnusualPaths(ScratchCase):
    def boxes(self):
        """A sandbox in each of several oddly named projects, entered from that project."""
        for name in ("two words", 'it\'s "q" $x `y` \\z {home}', "a:b", "проект-語"):
            self.project = self.scratch / name
            self.write("src/app.py", "import time; print(time.time())")
            self.write("bin/app", '#!/bin/sh\ntool "$REPO_ROOT"\n')
            os.chdir(self.project)
            with self.new_sandbox(env={"COVERAGE_*": None}) as box:
                box.set_clock("1970-01-02T00:00:00Z")
                yield box

    def test_commands_stubs_and_pythons_clock(self):
        for box in self.boxes():
            with self.subTest(self.project.name):
                tool = box.stub("tool").on(stdout="hi")
                self.assertEqual(box.run(entry=["bin/app"]).stdout, "hi")
                with box.spawn(entry=["bin/app"], tty=True) as process:
                    process.expect("hi")
                self.assertEqual((tool.calls[0].args, tool.calls[0].cwd), ([str(box.path)], box.path))
                self.assertEqual(box.run([PYTHON, "-m", "app"]).stdout, "86400.0\n")

    def test_relative_entries_of_inherited_search_paths(self):
        os.environ.update(PYTHONPATH="src", PATH=f"bin:{os.environ['PATH']}")
        for box in self.boxes():
            with self.subTest(self.project.name):
                self.assertEqual(box.run([PYTHON, "-c", "import app"]).stdout, "86400.0\n")
                self.assertTrue(
                    os.path.samefile(box.run(["sh", "-c", "command -v app"]).stdout[:-1], "bin/app")
                )

    @needs_program("node")
    def test_nodes_clock(self):
        for box in self.boxes():
            with self.subTest(self.project.name):
                self.assertEqual(box.run(["node", "-p", "`${Date.now()}`"], check=True).stdout, "86400000\n")

    @needs_program("git")
    def test_git_stops_at_the_sandbox(self):
        for box in self.boxes():
            with self.subTest(self.project.name):
                box.run(["git", "config", "--global", "user.name", "Me"], check=True)
                self.assertIn("not a git repository (or any", box.run(["git", "status"]).stderr)

    def test_a_temp_folder_with_a_colon_as_well(self):
        tempfile.tempdir = str(self.write(self.scratch / "t:mp/file", "").parent)
        for box in self.boxes():
            with self.subTest(self.project.name):
                self.assertEqual(box.run([PYTHON, "-m", "app"]).stdout, "86400.0\n")
