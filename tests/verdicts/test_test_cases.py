"""Mistakes that only a ``TestCase`` can make, and when a warning is or isn't given."""

import os
import shutil
import unittest
import warnings
from unittest import mock

from skyreach_testkit import Isolation, Layout, SandboxMixin, SandboxTestCase, SandboxWarning
from tests.runners.test_case import InnerCase
from tests.support import needs_module, program, sandbox_warnings

NOT_FOUND = ["sh", "-c", "exit 127"]


class WarningCase(InnerCase):
    def warnings_of(self, body, **attributes):
        """Of a test that passes."""
        with sandbox_warnings("default") as caught:
            result = self.run_inner(body, **attributes)
        self.assertEqual([text for _, text in result.errors + result.failures], [])
        return caught

    def failure_of(self, body, **attributes):
        result = self.run_inner(body, **attributes)
        [(_, text)] = result.failures + result.errors
        return text


class LateSettings(WarningCase):
    def test_each_one_that_can_no_longer_take_effect(self):
        late = {
            "layout": Layout(),
            "init_git": True,
            "isolation": None,
            "repo_base": "x",
            "project_root": ".",
        }
        for name, value in late.items():

            def test_it(case, name=name, value=value):
                setattr(case, name, value)

            with self.subTest(name):
                [warning] = self.warnings_of(test_it)
                message = f"{name} was set after the sandbox had been made.*before super\\(\\).setUp\\(\\)"
                self.assertRegex(str(warning.message), message)
                line = test_it.__code__.co_firstlineno + 1
                self.assertEqual((warning.filename, warning.lineno), (__file__, line))
                self.assertRegex(self.failure_of(test_it, strict_sandbox=True), message)

    def test_one_that_is_set_in_the_class(self):
        [warning] = self.warnings_of(lambda case: setattr(type(case), "init_git", True))
        self.assertIn("init_git was set after", str(warning.message))
        self.assertEqual(warning.filename, __file__)  # The test's first line, for want of a better one.

    def test_transcript_files_on_the_instance(self):
        [warning] = self.warnings_of(lambda case: setattr(case, "transcript_files", ["a.t"]))
        self.assertIn("only if it is set in the class's body", str(warning.message))

    def test_the_careful_forms_are_silent(self):
        def set_up(case):
            case.layout = Layout({"a": ""})
            case.isolation = Isolation(allow_tcp=False)
            SandboxTestCase.setUp(case)
            case.redact("a", "[A]")

        def body(case):
            case.layout = Layout({"a": ""})
            case.assertEqual(os.listdir(case.repo), ["a"])

        fresh_each_time = property(lambda case: f"{self.scratch}/{os.urandom(4).hex()}")
        self.assertEqual(self.warnings_of(body, setUp=set_up, repo_base=fresh_each_time), [])

    def test_redact_before_setup(self):
        def set_up(case):
            case.redact("a", "[A]")
            SandboxTestCase.setUp(case)

        [warning] = self.warnings_of(lambda case: None, setUp=set_up)
        self.assertRegex(str(warning.message), r"redact came before the sandbox.*after super\(\).setUp\(\)")
        self.assertEqual(warning.lineno, set_up.__code__.co_firstlineno + 1)
        self.assertIn("redact came", self.failure_of(lambda case: None, setUp=set_up, strict_sandbox=True))


class TestsThatNeverRun(WarningCase):
    def test_an_async_test_or_a_generator_in_a_plain_case(self):
        async def coroutine(case):
            case.fail()

        def generator(case):
            yield

        self.assertRegex(self.failure_of(coroutine), "is async.*IsolatedAsyncioTestCase")
        self.assertIn("has a yield", self.failure_of(generator))

    def test_an_async_test_in_an_async_case_runs(self):
        async def test_it(case):
            case.fail("it ran")

        members = {"project_root": self.project, "test_it": test_it}
        case = type("Inner", (SandboxMixin, unittest.IsolatedAsyncioTestCase), members)("test_it")
        [(_, text)] = case.run(unittest.TestResult()).failures
        self.assertIn("it ran", text)


class WhenItWarns(WarningCase):
    def test_the_line_is_the_tests_even_through_a_helper_and_each_way_of_running(self):
        def helper(case):
            case.run_command(NOT_FOUND)
            case.run_weave([], entry=NOT_FOUND)
            case.run_scribe([], entry=NOT_FOUND)
            case.run_scribe([], entry=NOT_FOUND, prompt=">", ensure_finalize=False)
            case.assertExit(case.run_command(["true"], merge_stderr=True), stderr="")

        def test_it(case):
            helper(case)

        lines = [warning.lineno for warning in self.warnings_of(test_it)]
        self.assertEqual(lines, [test_it.__code__.co_firstlineno + 1] * 5)

    def test_a_filter_that_has_gone_by_the_tests_end_still_counts(self):
        def filtered(action, **which):
            def body(case):
                with warnings.catch_warnings():
                    warnings.filterwarnings(action, **which)
                    case.run_command(NOT_FOUND)

            return body

        self.assertIn("never read", self.failure_of(filtered("error", category=SandboxWarning)))
        self.assertEqual(len(self.kept()), 1)
        self.assertEqual(self.warnings_of(filtered("ignore", message="a command failed")), [])
        for other in ({"category": BytesWarning}, {"message": "other"}, {"module": "other"}, {"lineno": 1}):
            self.assertEqual(len(self.warnings_of(filtered("error", **other))), 1)

    def test_a_cleanup_may_do_the_looking(self):
        def body(case):
            case.addCleanup(case.assertExit, case.run_command(NOT_FOUND), 127)
            case.addCleanup(case.spawn(["false"]).wait)

        self.assertEqual(self.warnings_of(body), [])

    def test_a_snapshot_of_the_result_is_a_look(self):
        os.environ["SKYREACH_SNAPSHOTS"] = "always"
        self.write(
            "test_it.py",
            program("verdicts/snapshots_of_a_crash.py"),
        )
        self.assertRegex(self.python("-m", "unittest").stderr, r"(?s)FAIL: test_stdout.*\(failures=1\)")

    def test_a_test_that_fails_or_skips_hears_nothing_more(self):
        def unread_and(end):
            return lambda case: (case.run_command(["false"]), case.assertChanges(), end(case))

        failure = self.failure_of(unread_and(lambda case: case.fail("its own")), strict_sandbox=True)
        self.assertRegex(failure, "its own")
        self.assertNotIn("never", failure)
        self.assertEqual(
            self.warnings_of(unread_and(lambda case: case.skipTest("no")), strict_sandbox=True), []
        )

    def test_a_skip_in_a_with_block_stays_a_skip(self):
        with self.assertRaises(unittest.SkipTest), self.new_sandbox(strict=True) as sandbox:
            sandbox.run(["false"])
            self.skipTest("no reason")
        self.assertEqual(self.kept(), [])

    def test_strict_may_be_set_late_and_raises_the_cases_own_failure(self):
        def body(case):
            case.run_command(["false"])
            case.strict_sandbox = True

        self.assertRegex(self.failure_of(body, failureException=LookupError), "LookupError: .*never read")

    def test_debug_and_a_setup_by_hand_hear_it_too(self):
        self.enter(mock.patch("sys.stderr"))
        with self.assertRaisesRegex(AssertionError, "never read"):
            self.inner(lambda case: case.run_command(["false"]), strict_sandbox=True).debug()
        case = self.inner(lambda case: None)
        case.setUp()
        case.run_command(NOT_FOUND)
        with self.assertWarnsRegex(SandboxWarning, "never read"):
            case.doCleanups()

    def test_a_strict_tests_build_is_strict(self):
        def body(case):
            case.build_once(lambda sandbox: sandbox.run(["false"]))

        self.assertRegex(self.failure_of(body, strict_sandbox=True), r"(?s)the build .* failed.*never read")

    @needs_module("pytest")
    def test_a_passing_test_that_is_kept_says_so_where_pytest_shows_it(self):
        self.write(
            "test_it.py",
            "import skyreach_testkit as kit\nclass It(kit.SandboxTestCase):\n  def test_it(self): 0",
        )
        self.assertIn("Sandbox preserved", self.python("-m", "pytest", env={"KEEP_TEST_REPOS": "1"}).stderr)

    def test_many_failures_are_cut(self):
        def body(case):
            for _ in range(7):
                case.run_command(["false"])

        failure = self.failure_of(body, strict_sandbox=True)
        self.assertEqual((failure.count("never read"), failure.count("... and 2 more")), (5, 1))


class AfterTheBlock(InnerCase):
    def test_a_wrong_snapshot_fails_in_every_mode(self):
        self.write(
            "script.py",
            program("verdicts/script.py"),
        )
        self.assertEqual(
            self.python("script.py", "right", env={"SKYREACH_SNAPSHOTS": "always"}).returncode, 0
        )
        for mode in ("all", "new", "no"):
            env = {"SKYREACH_SNAPSHOTS": mode}
            self.assertRegex(
                self.python("script.py", "wrong", env=env).stderr, r"(?s)AssertionError.*differs"
            )
        self.assertEqual(self.python("script.py", "right", env={"SKYREACH_SNAPSHOTS": "all"}).stderr, "")
        shutil.rmtree(self.project / "snapshots")
        missing = self.python("script.py", "right", env={"SKYREACH_SNAPSHOTS": "all"}).stderr
        self.assertIn("there is no snapshot", missing)
        self.assertNotIn("With SKYREACH_SNAPSHOTS=all", missing)

    def test_a_removed_sandbox_can_not_be_watched(self):
        with self.new_sandbox() as sandbox:
            pass
        for check in (sandbox.assert_changes, sandbox.assert_unchanged):
            with self.assertRaisesRegex(RuntimeError, "this sandbox has ended"):
                check()
