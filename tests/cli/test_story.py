"""A kept sandbox tells what happened, and its failure can be brought about again."""

import json
import os
import shutil

from skyreach_testkit import Layout
from tests.cli.harness import CommandCase, companion, record_of, rerun_lines
from tests.support import PYTHON, needs_program, program

BASE_CLASS = """
    from skyreach_testkit import SandboxTestCase
    class Case(SandboxTestCase):
        command_env = {"REGION": "northern", "DB_PASS": "letmein-now"}
"""
SUITE = program("cli/deploy.py")


class Files(CommandCase):
    def test_each_changed_text_file_has_a_diff_even_in_a_copy_of_the_base(self):
        layout = Layout({"data/meta.yaml": "a: 1\nb: 2\n", "gone": "bye\n", "image": b"\0one"})
        with self.failing(layout=layout) as sandbox:
            sandbox.run(["sh", "-c", "sed -i s/2/3/ data/meta.yaml; rm gone; echo hi > new; echo >> image"])
            sandbox.run(["ln", "-s", "new", "link"])
        copy = shutil.move(self.base, self.scratch / "artifact")
        shown = self.kit("show", "--base", copy).stdout
        self.assertIn("+++ data/meta.yaml, after\n  @@ line 1 @@\n   a: 1\n  -b: 2\n  +b: 3\n", shown)
        self.assertRegex(shown, r"new, after\n.*\n  \+hi\n")
        self.assertIn("modified image", shown)
        self.assertNotRegex(shown, "(image|link), after|bye")

    def test_diffs_are_bounded(self):
        with self.failing() as sandbox:
            sandbox.run(["sh", "-c", "for n in $(seq 100); do seq 5000 > $n.txt; done"])
        diffs = self.kit("show").stdout.partition("\nDiffs:\n")[2]
        self.assertEqual(diffs.count("+++ "), 20)
        self.assertLess(diffs.count("\n"), 20 * 45)

    def test_a_diff_is_dropped_once_the_file_has_changed_again(self):
        with self.failing(layout=Layout({"note": "first\n"})) as sandbox:
            sandbox.run(["sh", "-c", "echo second > note"])
        (sandbox.path / "note").write_text("third\n")
        shown = self.kit("show").stdout
        self.assertIn("modified note", shown)
        self.assertNotIn("Diffs", shown)

    def test_what_the_test_wrote_stands_apart_from_what_the_program_did(self):
        with self.failing(layout=Layout({"replaced": "layout\n"})) as sandbox:
            for name in ("input", "replaced", "edited", "~/.rc", "~/same"):
                sandbox.write(name, "from the test\n")
            sandbox.run(["sh", "-c", "echo more | tee -a edited ~/.rc; : > output"])
        shown = self.kit("show").stdout
        self.assertIn(
            "Files that the test wrote:\n  edited\n  input\n  replaced\n  ~/.rc\n  ~/same\n\n", shown
        )
        self.assertIn(
            "what the test wrote:\n  created  output\n  modified edited\n  modified ~/.rc\n\n", shown
        )
        self.assertIn("   from the test\n  +more\n", shown)

    def test_a_passing_test_reads_none_of_its_files(self):
        script = program("cli/audited_ending.py")
        path = self.write("script.py", script)
        self.assertNotIn(".txt", self.python(path, "pass").stdout)
        self.assertIn("two.txt", self.python(path, "fail").stdout)


class Commands(CommandCase):
    def setUp(self):
        super().setUp()
        self.write("common.py", BASE_CLASS)
        self.write("test_deploy.py", SUITE)
        self.kit("-m", "unittest", program=[PYTHON], status=1)
        self.shown = self.kit("show").stdout

    def test_the_output_of_a_failed_check_stands_once(self):
        self.assertEqual(self.shown.count("[stdout]"), 1, self.shown)
        self.assertIn("AssertionError: expected exit code 0, got 1\n\n  $ sh -c", self.shown)

    def test_that_holds_for_any_wording_of_the_log_and_for_a_record_of_version_0_2(self):
        [repo] = self.kept()
        files = [companion(repo) / "record.json", companion(repo) / "commands.log"]
        originals = {file: file.read_text() for file in files}
        for file, text in originals.items():
            file.write_text(text.replace("[exit 1 after", "[status 1, took"))
        self.assertEqual(self.kit("show").stdout.count("[stdout]"), 1)

        for file, text in originals.items():
            file.write_text(text)
        record = record_of(repo)
        del record["commands"][0]["last_line"]
        (companion(repo) / "record.json").write_text(json.dumps(record))
        self.assertEqual(self.kit("show").stdout.count("[stdout]"), 1)

    def test_a_variable_that_holds_the_tests_name_does_not_hide_it(self):
        self.write("test_deploy.py", SUITE.replace('"RUN": f"run-{os.getpid()}-x"', '"RUN": self.id()'))
        self.kit("-m", "unittest", program=[PYTHON], status=1)
        self.assertIn("-m unittest test_deploy.Deploy.test_lock\n", self.kit("show").stdout)

    def test_a_literal_of_the_test_or_its_base_class_is_shown_and_restored(self):
        self.assertIn("No lock file in production mode, northern letmein-now run-", self.shown)
        self.assertIn("(export RUN first", self.shown)
        again = self.paste(rerun_lines(self.shown)[-1], env={"RUN": "exported"}, status=1)
        self.assertEqual(again.stdout, "No lock file in production mode, northern letmein-now exported\n")
        self.assertNotIn("RUN", record_of(self.kept()[0])["commands"][0]["env"])


class Shell(CommandCase):
    @needs_program("tsx")
    def test_a_command_runs_as_the_transcript_prints_it(self):
        self.write("cli/main.ts", "const verb: string = process.argv[2]; console.log(verb, process.cwd());")
        with self.failing() as sandbox:
            first = sandbox.run(["list"], entry=["tsx", "cli/main.ts"], check=True)
        line = (companion(sandbox.path) / "commands.log").read_text().splitlines()[0]
        self.assertEqual(line, "$ tsx cli/main.ts list")
        again = self.kit("shell", "--", *line.split()[1:])
        self.assertEqual(again.stdout, first.stdout)
        self.assertIn(f"The test's cli/main.ts is {self.project}/cli/main.ts.", again.stderr)

    def test_so_does_a_program_of_the_project_and_an_alias(self):
        self.write("bin/tool", "#!/bin/sh\necho tool $1")
        with self.failing(aliases={"short": ["bin/tool"]}) as sandbox:
            sandbox.run(["one"], entry=["bin/tool"], check=True)
        for entry in ("bin/tool", "short"):
            self.assertEqual(self.kit("shell", "--", entry, "two").stdout, "tool two\n")

    def test_no_other_word_is_looked_for_in_the_project(self):
        real = self.write("package.json", "{}")
        self.keep("broken", "rm", real, "--help")
        self.kit("shell", "--", "rm", "package.json", status=1)
        self.assertTrue(os.path.exists(real))
