"""The test case's own behaviour: misuse, trouble at the end, and what the report looks like."""

import contextlib
import inspect
import io
import os
import pydoc
import re
import signal
import tempfile
import unittest
from unittest import mock

from skyreach_testkit import Layout, SandboxMixin, SandboxTestCase
from tests.support import ScratchCase


class InnerCase(ScratchCase):
    def inner(self, body, **attributes):
        members = {"project_root": self.project, "test_it": body, "__module__": __name__, **attributes}
        return type("Inner", (SandboxTestCase,), members)("test_it")

    def run_inner(self, body, result=None, **attributes):
        with contextlib.redirect_stderr(io.StringIO()) as printed:
            result = self.inner(body, **attributes).run(result)
        self.printed = printed.getvalue()
        return result


class Misuse(InnerCase):
    def test_a_mixin_in_the_wrong_order_is_refused(self):
        with self.assertRaisesRegex(TypeError, r"wrong order.*class Wrong\(SandboxMixin, TestCase\)"):
            type("Wrong", (unittest.TestCase, SandboxMixin), {})

    def test_a_setup_without_super_stops_the_test_before_its_body(self):
        ran = []
        [(_, text)] = self.run_inner(ran.append, setUp=lambda case: None).errors
        self.assertIn("Inner.setUp() must call super().setUp()", text)
        self.assertEqual(ran, [])

    def test_the_class_has_no_sandbox_and_says_what_to_do(self):
        for use in (
            lambda cls: cls.sandbox.run(["true"]),
            lambda cls: cls.repo / "file",
            lambda cls: os.path.join(cls.repo, "file"),
            lambda cls: f"{cls.repo}/file",
        ):
            suite = unittest.TestSuite([self.inner(lambda case: None, setUpClass=classmethod(use))])
            [(_, text)] = suite.run(unittest.TestResult()).errors
            self.assertRegex(text, r"belong to one test.*setUpClass.*build_once")

    def test_tools_may_still_inspect_the_class(self):
        self.assertIsInstance(dict(inspect.getmembers(SandboxTestCase))["repo"], property)
        self.assertFalse(hasattr(SandboxTestCase.sandbox, "__wrapped__"))
        self.assertIn("repo", pydoc.render_doc(SandboxTestCase))
        self.assertTrue(mock.create_autospec(SandboxMixin).sandbox)

    def test_the_mixin_without_a_test_case_points_to_the_fixture(self):
        plain = type("TestPlain", (SandboxMixin,), {})()
        for use in (lambda: plain.repo, plain.run_command, plain.setUp):
            with self.assertRaisesRegex(RuntimeError, "TestPlain .* is no TestCase.*`sandbox` fixture"):
                use()

    def test_bad_attributes_are_errors_that_leave_nothing(self):
        cases = {
            "write Layout": {"layout": {"a": "b"}},
            "must be a mapping": {"command_env": ["A=1"]},
            "None to turn it off": {"isolation": False},
            "number of seconds": {"command_timeout": "60"},
        }
        for message, attributes in cases.items():
            with self.subTest(message):
                [(_, text)] = self.run_inner(lambda case: None, **attributes).errors
                self.assertIn(message, text)
                self.assertEqual(self.kept(), [])

    def test_a_missing_default_entry_points_to_the_attribute(self):
        [(_, text)] = self.run_inner(lambda case: case.run_weave([]), command_env={"PATH": "/nowhere"}).errors
        self.assertRegex(text, r"(?s)can't find the program 'tsx'.*class attribute.*node_modules/\.bin")

    def test_setup_called_by_hand_keeps_the_sandbox_since_the_outcome_is_unknown(self):
        case = self.inner(lambda case: None)
        case.setUp()
        with contextlib.redirect_stderr(io.StringIO()):
            case.doCleanups()
        self.assertEqual(self.kept(), [case.repo])
        self.assertNotIn("REPO_ROOT", os.environ)


class Attributes(InnerCase):
    def test_reach_the_sandbox_and_its_commands(self):
        def body(case):
            case.assertExit(case.run_command(["cat a; echo $WHERE"]), stdout=f"A{case.repo}/x\n")
            with case.spawn(["echo spawned"]) as process:
                process.expect("spawned")

        attributes = {"command_entry": ("sh", "-c"), "command_env": {"WHERE": "{repo}/x"}}
        result = self.run_inner(body, layout=Layout({"a": "A"}), **attributes)
        self.assertEqual(result.failures + result.errors, [])

    def test_the_default_env_is_read_only(self):
        with self.assertRaises(TypeError):
            SandboxTestCase.command_env["LEAK"] = "1"

    def test_one_instance_can_run_twice(self):
        repos = []
        case = self.inner(lambda case: repos.append(case.repo))
        self.assertTrue(case.run().wasSuccessful() and case.run().wasSuccessful())
        self.assertEqual((len(set(repos)), self.kept()), (2, []))

    def test_teardown_puts_a_failure_on_record_before_the_cleanups_run(self):
        seen = []

        def body(case):
            record = case.repo.with_name(case.repo.name + ".kit") / "record.json"
            case.addCleanup(lambda: seen.append(record.read_text()))
            case.fail("early news")

        self.run_inner(body)
        self.assertIn("early news", seen[0])


class Endings(InnerCase):
    def test_a_missed_stub_is_not_the_expected_failure(self):
        @unittest.expectedFailure
        def body(case):
            case.stub("tool")
            case.assertExit(case.run_command(["tool"]))

        result = self.run_inner(body)
        self.assertEqual((len(result.failures), result.expectedFailures), (1, []))

    def test_a_sandbox_that_a_cleanup_ends_is_kept_with_its_test(self):
        def body(case):
            for title in ("plain", "wanted"):
                sandbox = ScratchCase.enter(case, self.new_sandbox(title))
            sandbox.keep("to look at")
            case.fail()

        self.run_inner(body)
        self.assertCountEqual([repo.name[:-14] for repo in self.kept()], ["it", "plain", "wanted"])

    def test_an_async_case_puts_the_handler_of_ctrl_c_back(self):
        self.addCleanup(
            signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler)
        )
        members = {"project_root": self.project, "test_it": lambda case: None}
        case = type("Inner", (SandboxMixin, unittest.IsolatedAsyncioTestCase), members)("test_it")
        self.assertTrue(case.run().wasSuccessful())
        self.assertIs(signal.getsignal(signal.SIGINT), signal.default_int_handler)


class TroubleAtTheEnd(InnerCase):
    def test_a_missing_sentinel_leaves_the_pass_and_the_files(self):
        result = self.run_inner(lambda case: (self.base / ".skyreach-test-root").unlink())
        self.assertTrue(result.wasSuccessful())
        self.assertEqual(len(self.kept()), 1)
        self.assertIn("has no sentinel file", self.printed)

    def test_a_record_that_cannot_be_written_leaves_the_failure(self):
        def body(case):
            case.repo.with_name(case.repo.name + ".kit").rmdir()
            case.fail("the real cause")

        result = self.run_inner(body)
        self.assertEqual(result.errors, [])
        self.assertRegex(result.failures[0][1], r"(?s)the real cause.*could not be written.*preserved at")

    def test_a_result_without_lists_gets_the_report_on_stderr(self):
        class Bare(unittest.TestResult):
            def addFailure(self, test, error):
                self.heard = True

        self.assertTrue(self.run_inner(lambda case: case.fail(), Bare()).heard)
        self.assertIn("Sandbox preserved at", self.printed)


class Report(SandboxTestCase):
    def report_of(self, body):
        members = {"project_root": self.repo, "test_it": body, "command_entry": ("sh", "-c")}
        with tempfile.TemporaryDirectory() as base, mock.patch.dict(os.environ, TEST_REPO_BASE=base):
            [(_, text)] = type("Inner", (SandboxTestCase,), members)("test_it").run().failures
        self.redact(re.compile(r"(?<=after )[\d.]+"), "<time>")
        self.redact(re.compile(r"(?<=preserved at ).*/|(?<= shell ).*"), "<sandbox>")
        text = re.sub(r"Left out, since they sound secret: .*\n\n", "", text)  # That depends on the machine.
        return text[text.index("AssertionError") :]

    def test_one_command_is_shown_once(self):
        self.assertSnapshot(
            self.report_of(lambda case: case.assertExit(case.run_command(["echo no >&2; exit 4"])))
        )

    def test_earlier_commands_follow_with_long_output_cut(self):
        def body(case):
            case.run_command(["seq 100000"])
            case.assertExit(case.run_command([r"printf '\033[31mred\377'"]), 1)

        self.assertSnapshot(self.report_of(body))
