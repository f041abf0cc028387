import contextlib
import io
import subprocess
import threading
import time
import unittest

from skyreach_testkit import SandboxTestCase
from tests.support import ScratchCase


class Failures(ScratchCase):
    @contextlib.contextmanager
    def failing_sandbox(self):
        with super().failing_sandbox() as box:
            yield box
        self.assertEqual(self.kept(), [box.path])

    def test_an_unmatched_call_exits_127_and_fails_although_swallowed(self):
        with self.failing_sandbox() as box:
            tool = box.stub("tool").on("pull", ...).on("push", times=1)
            result = box.run(["sh", "-c", "tool push; tool push 'a b'; echo $?"])
        self.assertEqual((result.stdout, result.exit_code, len(tool.calls)), ("127\n", 0, 2))
        self.assertIn("no rule matches tool push 'a b'", result.stderr)
        self.assertIn(
            "  tool push 'a b'\nIts rules:\n  on('pull', ...)\n  on('push'), used 1 of 1 times", self.message
        )

    def test_many_unmatched_calls_make_a_short_message(self):
        with self.failing_sandbox() as box:
            box.stub("tool")
            box.run(["sh", "-c", "for n in 1 1 2 3 4 5 6 7; do tool $n; done"])
        self.assertEqual(self.message.count("It has no rules"), 5)
        self.assertIn("and 2 more", self.message)

    def test_an_exception_in_a_handler_fails_with_its_traceback(self):
        def broken_handler(call):
            raise KeyError("no such mark")

        with self.failing_sandbox() as box:
            box.stub("tool").on(handler=broken_handler)
            result = box.run(["tool", "x"])
        self.assertEqual(result.exit_code, 1)
        self.assertRegex(self.message, r"(?s)failed on tool x:\nTraceback.*broken_handler.*no such mark")

    def test_a_handler_that_fails_just_after_the_block_still_counts(self):
        with self.failing_sandbox() as box:
            tool = box.stub("tool").on(handler=lambda _: time.sleep(0.1) or 1 / 0)
            box.spawn(["tool"])
            tool.wait_for_calls(1)
        self.assertIn("ZeroDivisionError", self.message)

    def test_a_handler_must_return_a_reply(self):
        with self.failing_sandbox() as box:
            box.stub("tool").on(handler=lambda _: "text")
            box.run(["tool"])
        self.assertIn("must return a Reply or None, not 'text'", self.message)

    def test_passthrough_needs_a_real_program(self):
        with self.failing_sandbox() as box:
            box.stub("no-such-tool").on(passthrough=True)
            result = box.run(["no-such-tool"])
        self.assertEqual(result.exit_code, 127)
        self.assertIn("no real 'no-such-tool' is installed", self.message)

    def test_the_blocks_own_exception_wins_and_the_call_is_still_shown(self):
        said = self.enter(contextlib.redirect_stderr(io.StringIO()))
        with self.assertRaises(KeyError), self.new_sandbox() as box:
            box.stub("tool")
            box.run(["tool"])
            raise KeyError
        self.assertIn("no rule of the stub 'tool'", said.getvalue())

    def test_a_test_case_fails_and_keeps_its_sandbox(self):
        class Inner(SandboxTestCase):
            project_root = self.project

            def test_unmatched(self):
                self.stub("tool")
                self.run_command(["sh", "-c", "tool x || true"], check=True)

            def test_handler(self):
                self.stub("tool").on(handler=lambda _: self.assertEqual(1, 2))
                self.run_command(["tool"])

            def test_fine(self):
                self.stub("tool").on()
                self.run_command(["tool"], check=True)

        result = unittest.defaultTestLoader.loadTestsFromTestCase(Inner).run(unittest.TestResult())
        [(_, handler), (_, unmatched)] = result.failures
        self.assertIn("1 != 2", handler)
        self.assertIn("no rule of the stub 'tool' matches this call:\n  tool x", unmatched)
        self.assertEqual((result.errors, len(self.kept())), ([], 2))

    def test_handlers_that_never_return_do_not_hang_the_suite(self):
        release = threading.Event()
        self.addCleanup(release.set)
        with self.new_sandbox() as box:
            tool = box.stub("tool").on(handler=lambda _: release.wait() and None)
            box.run(["sh", "-c", "for n in $(seq 12); do tool & done"])
            tool.wait_for_calls(12)
            began = time.monotonic()
        self.assertLess(time.monotonic() - began, 10)
        self.assertEqual(self.kept(), [])

    def test_a_kept_stub_says_that_its_test_has_ended_and_leaves_no_socket(self):
        with self.failing_sandbox() as box:
            tool = box.stub("tool").on()
            self.fail()
        result = subprocess.run([tool.path], capture_output=True, text=True, timeout=30)
        self.assertEqual((result.returncode, result.stderr), (127, "stub 'tool': its test has ended\n"))
        self.assertEqual([path for path in self.base.rglob("*") if path.is_socket()], [])
