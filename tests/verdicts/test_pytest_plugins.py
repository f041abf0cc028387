"""The fixture beside pytest's own options and other people's plugins."""

import re

from tests.support import ScratchCase, needs_module

MISSES = """
import pytest
from skyreach_testkit import SandboxTestCase
pytestmark = pytest.mark.flaky(max_runs=2)

def miss(sandbox):
    sandbox.stub("tool")
    sandbox.run(["sh", "-c", "tool; true"])

def test_misses(sandbox): miss(sandbox)
def test_misses_and_skips(sandbox): miss(sandbox); pytest.skip("no reason")
def test_never_enters(sandbox): sandbox.assert_changes()
def test_misses_once(sandbox, runs=[]):
    runs.append(1)
    if len(runs) == 1: miss(sandbox)
def test_is_careful(sandbox): pass
class Mixin(SandboxTestCase):
    def test_mixin_misses(self): miss(self.sandbox)
"""
MISSES_AND_UPDATES = """
def test_it(sandbox, request):
    request.addfinalizer(lambda: sandbox.assert_snapshot("text"))
    sandbox.stub("tool")
    sandbox.run(["sh", "-c", "tool; true"])
"""
SNAPSHOTS = """
import pytest
from skyreach_testkit import Sandbox, SandboxTestCase

def test_plain(sandbox): sandbox.assert_snapshot("plain")
@pytest.mark.parametrize("word", ["0", "1-2", "", "a]"])
def test_word(sandbox, word): sandbox.assert_snapshot(word)
@pytest.mark.parametrize("word", ["a"])
def test_block(word):
    with Sandbox() as sandbox: sandbox.assert_snapshot(word)
"""
MIXIN_SNAPSHOT = """
class Mixin(SandboxTestCase):
    def test_mixin(self): self.assertSnapshot("mixin")
"""
TEARDOWNS = """
import pytest
from skyreach_testkit import SandboxTestCase
pytestmark = pytest.mark.sandbox(strict=True)

@pytest.fixture
def looks_later(sandbox):
    results = []
    yield results
    assert all(result.exit_code for result in results)
@pytest.fixture
def finalizes(sandbox, request):
    return lambda result: request.addfinalizer(lambda: result.exit_code)

def test_fixture_looks(sandbox, looks_later): looks_later.append(sandbox.run(["false"]))
def test_finalizer_looks(sandbox, finalizes): finalizes(sandbox.run(["false"]))
def test_own_finalizer_looks(sandbox, request):
    result = sandbox.run(["false"])
    request.addfinalizer(lambda: result.exit_code)
class TestClass:
    def teardown_method(self): self.result.exit_code
    def test_teardown_looks(self, sandbox): self.result = sandbox.run(["false"])
def test_nobody_looks(sandbox, looks_later): sandbox.run(["false"])
def test_with_pytests_fixtures(sandbox, monkeypatch, capsys): sandbox.run(["false"])
def test_fails_by_itself(sandbox, looks_later): sandbox.run(["false"]); assert 0, "its own"
def test_skips(sandbox): sandbox.run(["false"]); pytest.skip("no reason")
def test_subtest_fails(sandbox, subtests):
    sandbox.run(["false", "hidden by its own failure"])
    with subtests.test(): assert 0
class Mixin(SandboxTestCase):
    strict_sandbox = True
    def test_mixins_subtest_fails(self):
        self.run_command(["false", "hidden by its own failure"])
        with self.subTest(): self.fail()
@pytest.mark.xfail
def test_under_xfail(sandbox): sandbox.run(["false"])
"""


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
