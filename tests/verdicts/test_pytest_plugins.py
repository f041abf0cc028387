"""The fixture beside pytest's own options and other people's plugins."""

import re

from tests.support import ScratchCase, needs_module, program

MISSES = program("verdicts/misses.py")
MISSES_AND_UPDATES = """
def test_it(sandbox, request):
    request.addfinalizer(lambda: sandbox.assert_snapshot("text"))
    sandbox.stub("tool")
    sandbox.run(["sh", "-c", "tool; true"])
"""
SNAPSHOTS = program("verdicts/snapshots.py")
MIXIN_SNAPSHOT = """
from skyreach_testkit import SandboxTestCase
class Mixin(SandboxTestCase):
    def test_mixin(self): self.assertSnapshot("mixin")
"""
TEARDOWNS = program("verdicts/teardowns.py")


@needs_module("pytest")
class Plugins(ScratchCase):
    def pytest(self, *args, mode="no"):
        options = ["-p", "no:cacheprovider", "-p", "skyreach_testkit.pytest_plugin"]
        env = {"SKYREACH_SNAPSHOTS": mode, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return self.python("-m", "pytest", *options, *args, env=env)

    def verdicts(self, done):
        return sorted(re.findall(r"^(FAILED|ERROR|PASSED) \S+::(\w+)", done.stdout, re.MULTILINE))

    @needs_module("flaky")
    def test_under_flaky_no_failure_vanishes(self):
        self.write("test_inner.py", MISSES)
        done = self.pytest("-p", "flaky.flaky_pytest_plugin", "-rA")
        failed = ["test_misses", "test_misses_and_skips", "test_mixin_misses", "test_never_enters"]
        passed = ["test_is_careful", "test_misses_once"]
        expected = [("FAILED", name) for name in failed] + [("PASSED", name) for name in passed]
        self.assertEqual((done.returncode, self.verdicts(done)), (1, expected), done.stdout)

    def test_without_some_of_pytests_own_plugins(self):
        self.write("test_inner.py", "def test_it(sandbox): sandbox.run(['true'])\n")
        names = ("debugging", "warnings", "skipping", "unittest", "tmpdir", "subtests", "capture")
        done = self.pytest(*(f"-pno:{name}" for name in names))
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    @needs_module("pytest_repeat", "pytest_flakefinder")
    def test_repeated_runs_share_a_tests_snapshots(self):
        self.write("test_inner.py", SNAPSHOTS + MIXIN_SNAPSHOT)
        self.assertIn("7 passed", self.pytest(mode="always").stdout)
        repeat = ("-p", "pytest_repeat", "--count", "2")
        finder = ("-p", "pytest_flakefinder", "--flake-finder", "--flake-runs", "2")
        self.assertIn("= 13 passed", self.pytest(*repeat).stdout)
        self.assertIn("= 14 passed", self.pytest(*finder).stdout)
        self.assertIn("= 24 passed", self.pytest(*repeat, *finder, "-k", "not mixin").stdout)

    @needs_module("pytest_repeat")
    def test_the_snapshots_that_version_0_2_stored_for_each_repetition_are_found(self):
        self.write("test_inner.py", "def test_it(sandbox): sandbox.assert_snapshot('text')\n")
        self.pytest(mode="always")
        [stored] = self.project.glob("snapshots/*/*.snap")
        stored.with_name("test_it.1-2.snap").write_bytes(stored.read_bytes())
        stored.rename(stored.with_name("test_it.2-2.snap"))
        self.assertIn("= 2 passed", self.pytest("-p", "pytest_repeat", "--count", "2").stdout)

    def test_a_teardown_updates_no_snapshot_after_a_stub_was_missed(self):
        self.write("test_inner.py", MISSES_AND_UPDATES)
        self.assertIn("no rule of the stub", self.pytest(mode="always").stdout)
        self.assertEqual(list(self.project.rglob("*.snap")), [])

    def test_a_teardown_may_do_the_looking(self):
        self.write("test_inner.py", TEARDOWNS)
        done = self.pytest("-rfE")
        expected = [("ERROR", "test_nobody_looks")]
        expected += [
            ("FAILED", f"test_{n}") for n in ("fails_by_itself", "under_xfail", "with_pytests_fixtures")
        ]
        self.assertEqual(
            [each for each in self.verdicts(done) if "subtest" not in each[1]], expected, done.stdout
        )
        self.assertEqual(len(self.kept()), len(expected) + 2)
        self.assertNotRegex(done.stdout, "never read.*\n.*hidden by its own failure")
