"""The pytest plugin, judged by inner suites."""

import json
import re
import subprocess

from tests.manual.test_docs import NOTES_APP, blocks
from tests.runners.test_outcomes import PYTEST8, OutcomeCase
from tests.support import CHECKOUT, PYTHON, needs_module, program, skip_unless

PLUGIN = "skyreach_testkit.pytest_plugin"
PYTEST = ("pytest", "-p", "no:cacheprovider")
OUTCOMES = program("runners/fixture/outcomes.py")
NAMES = program("runners/fixture/names.py")
SETTINGS = program("runners/fixture/settings.py")


@needs_module("pytest")
class FixtureCase(OutcomeCase):
    def pytest(self, *args, **options):
        done = self.python("-m", *PYTEST, "-p", PLUGIN, *args, **options)
        return done.stdout + done.stderr


class Outcomes(FixtureCase):
    expected = [
        *("errs", "fails", "mixin-fails", "passes-unexpectedly", "setup-fails", "stub-is-missed"),
        *(
            "stub-is-missed-in-xfail",
            "subtest-fails",
            "teardown-fails",
            "teardown-fails-too",
            "teardown-misses",
        ),
    ]

    def check_fixture(self, *args, **options):
        self.write("conftest.py", f"pytest_plugins = [{PLUGIN!r}]")
        report = self.check(*PYTEST, "--strict-markers", *args, suite=OUTCOMES, **options)
        for line in ("FAILED .*stub_is_missed( |\n)", "FAILED .*missed_in_xfail"):
            self.assertRegex(report, line)
        for name, text in re.findall(r"(?s)\n_+ [^\n]*?test_(\w+)(.*?)(?=\n___|\Z)", report):
            for slug in re.findall(r"Sandbox preserved at .*/(.*)-\d+/", text):
                self.assertEqual(slug, name.replace("_", "-"))
        return report

    def test_nine(self):
        report = self.check_fixture()
        self.assertIn("42 served", report)
        self.assertRegex(report, "ERROR .*teardown_misses")
        records = {
            path.parent.name[:-18]: json.loads(path.read_text()) for path in self.base.glob("*/*/record.json")
        }
        self.assertEqual(
            [records[name]["outcome"] for name in ("fails", "errs", "passes-unexpectedly")],
            ["failed", "error", "unexpected success"],
        )
        self.assertNotIn("pluggy", records["errs"]["failure"])

    @skip_unless(PYTEST8, "pytest 8 in the folder that PYTEST8_PATH names")
    def test_eight(self):
        self.expected = [slug for slug in self.expected if slug != "subtest-fails"]
        env = {"PYTHONPATH": f"{PYTEST8}:{CHECKOUT}"}
        self.assertIn("pytest-8", self.check_fixture("-k", "not subtest", env=env))

    @needs_module("xdist")
    def test_xdist(self):
        self.check_fixture("-n", "2")

    def test_pdb(self):
        # One error that doesn't reach the debugger makes pytest show all the others a second time.
        self.expected = [slug for slug in self.expected if slug != "teardown-misses"]
        self.check_fixture("--pdb", "-k", "not teardown_misses", input="continue\n" * 40)

    def test_stopping_at_the_first_failure_or_in_the_debugger(self):
        self.write("test_inner.py", OUTCOMES)
        for count, option in enumerate(("-x", "--pdb"), 1):
            report = self.pytest(option, input="quit\n")
            self.assertEqual(self.slugs(), ["fails"] * count)
            self.assertEqual(report.count(f"Sandbox preserved at {self.kept()[-1]}/"), 1, report)


class Settings(FixtureCase):
    def test_marks_settings_repo_root_and_misuse(self):
        self.write("test_inner.py", SETTINGS)
        report = self.pytest("--doctest-modules", env={"REPO_ROOT": "/outer"})
        self.assertIn(" 9 passed, 3 errors in", report)
        for error in ("takes keywords only", "argument 'entyr'", "sandbox_settings must return a dict"):
            self.assertRegex(report, f"TypeError: .*{error}")
        self.assertEqual(self.kept(), [])

    def test_kept_sandboxes_are_announced_and_never_collected_but_tests_beside_them_are(self):
        self.write("work/test_mine.py", "def test_it(sandbox): sandbox.write('test_kept.py', '1 / 0')")
        for _ in range(2):
            report = self.pytest(env={"TEST_REPO_BASE": "work", "KEEP_TEST_REPOS": "1"})
            self.assertRegex(report, " 1 passed in .*\nSandbox preserved at")

    def test_the_kit_does_not_import_pytest(self):
        script = "import sys, skyreach_testkit.cli; from skyreach_testkit import *; print(*sys.modules)"
        self.assertEqual({"pytest", "unittest"} & {*self.python("-c", script).stdout.split()}, {"unittest"})


class Names(FixtureCase):
    def test_each_id_has_its_own_snapshots_which_unused_knows(self):
        self.write("test_inner.py", NAMES)
        self.assertIn("15 passed", self.pytest(env={"SKYREACH_SNAPSHOTS": "always"}))
        self.project = self.project.rename(self.scratch / "moved")
        self.assertIn("15 passed", self.pytest(env={"SKYREACH_SNAPSHOTS": "no"}))
        names = {path.name.casefold() for path in self.project.glob("snapshots/test_inner/*")}
        self.assertEqual(len(names), 27)
        self.assertLess({"test_add.rope.snap", "test_add.rope.2.snap", "testouter.test_it.1.snap"}, names)

        def unused():
            return self.run_kit("snapshots", "unused").stderr

        self.assertEqual(unused(), "0 unused snapshots.\n")
        self.write("test_inner.py", NAMES.replace("test_add", "test_new").replace("TestInner", "TestNew"))
        self.assertIn("26 unused", unused())

    def test_the_rerun_line_runs_that_one_test(self):
        self.write("test_inner.py", NAMES)
        report = self.pytest("-k", "add and b and not 123e and not xe9", env={"SKYREACH_SNAPSHOTS": "no"})
        line = re.search(r"(?m)^E .*run: SKYREACH_SNAPSHOTS=new (.*a::b.*)", report)[1]
        self.assertIn("add-a-b-c-d-n", self.slugs())
        script = f'python() {{ SKYREACH_SNAPSHOTS=all "$0" "$@"; }}\n{line}'
        done = subprocess.run(
            ["sh", "-c", script, PYTHON],
            cwd=self.project,
            env=self.environment(),
            capture_output=True,
            text=True,
        )
        self.assertIn(" 1 failed in", done.stdout)
        self.assertEqual(len([*self.project.rglob("*.snap.new")]), 2)


class Manual(FixtureCase):
    def test_the_examples_of_the_pytest_page_pass(self):
        self.write("src/notes/__main__.py", NOTES_APP)
        conftest, *examples = [code for page, code in blocks("python") if page == "pytest"]
        examples += [code for _, code in blocks("python") if "def test_moved(" in code]
        self.write("conftest.py", conftest)
        for number, code in enumerate(examples):
            self.write(f"test_{number}.py", code)
        for mode in ("always", "no"):
            done = self.python("-m", *PYTEST, env={"SKYREACH_SNAPSHOTS": mode, "COVERAGE_PROCESS_CONFIG": ""})
            self.assertEqual(done.returncode, 0, done.stdout)
