"""A stub that is written wrongly fails or warns, and its careful twin is silent."""

import contextlib
import functools
import unittest

from skyreach_testkit import Layout, Reply, SandboxTestCase
from tests.support import ScratchCase, sandbox_warnings


class MistakeCase(ScratchCase):
    @contextlib.contextmanager
    def warning(self, *patterns, **settings):
        """A sandbox that ends with one warning for each pattern, and no other."""
        with sandbox_warnings() as self.caught, self.new_sandbox(**settings) as box:
            yield box
        messages = [str(each.message) for each in self.caught]
        self.assertEqual(len(messages), len(patterns), messages)
        for message, pattern in zip(messages, patterns, strict=True):
            self.assertRegex(message, pattern)

    def silence(self, **settings):
        return self.warning(**settings)


class ReplacedRules(MistakeCase):
    def test_the_later_rule_answers_and_nothing_warns_wherever_it_stands_in_the_source(self):
        with self.silence(strict=True) as box:
            box.stub("tool").on("push", exit_code=1).on(stdout="fine")
            self.assertEqual(box.run(["tool", "push"], check=True).stdout, "fine")

    def test_times_on_either_rule_is_silent(self):
        with self.silence() as box:
            box.stub("first").on("push", stdout="a", times=1).on("push", stdout="b")
            box.stub("second").on("push", stdout="d").on("push", stdout="c", times=1)
            script = "first push; first push; second push; second push"
            self.assertEqual(box.run(["sh", "-c", script]).stdout, "abcd")


class Spelling(MistakeCase):
    def test_a_rule_that_misses_its_call_for_another_rule_to_answer(self):
        for words in (["push origin"], ["tool", "push", "origin"], ["tool push", "origin"]):
            with self.subTest(words), self.warning(r"  tool push origin\n.*: on\('push', 'origin'\)") as box:
                box.stub("tool").on().on(*words, exit_code=1)
                box.run(["tool", "push", "origin"], check=True)

    def test_an_argument_with_a_space_and_a_rule_that_is_not_needed_are_silent(self):
        with self.silence() as box:
            tool = box.stub("tool").on()
            tool.on("-m", "two words", stdout="met").on("-m", "other words").on("pull").on("tool")
            self.assertEqual(box.run(["tool", "-m", "two words"]).stdout, "met")
            box.run(["tool", "-m", "two", "words"])

    def test_a_name_with_arguments_leaves_the_real_program_to_run(self):
        with self.warning(r"stub\('ls'\)\.on\('-l'\)") as box:
            listing = box.stub("ls -l").on(exit_code=1)
            box.run(["ls", "-l"], check=True)
            self.assertEqual(listing.calls, [])

    def test_a_programs_name_may_have_a_space(self):
        with self.silence() as box:
            box.stub("Some Browser")
            box.run([box.stub("ls helper").on().path])


class Numbers(MistakeCase):
    def test_waiting_for_no_calls_returns_the_calls_so_far(self):
        with self.silence() as box:
            tool = box.stub("tool").on()
            box.run(["tool"])
            self.assertEqual(len(tool.wait_for_calls(0)), 1)
            self.assertRaisesRegex(ValueError, "0 or more, not -1", tool.wait_for_calls, -1)

    def test_true_is_one_time(self):
        with self.warning("times=True is taken for times=1") as box:
            box.stub("tool").on(stdout="a", times=True).on(stdout="b")
            self.assertEqual(box.run(["sh", "-c", "tool; tool"]).stdout, "ab")

    def test_only_a_rule_of_the_tests_body_has_to_be_used_up(self):
        class Inner(SandboxTestCase):
            project_root = self.project
            layout = Layout()

            def setUp(self):
                super().setUp()
                self.tool = self.stub("tool").on("shared", times=1)

            def test_it(self):
                self.tool.on("own", times=1)

        with sandbox_warnings() as caught:
            self.assertTrue(Inner("test_it").run(unittest.TestResult()).wasSuccessful())
        [warning] = caught
        self.assertIn("wasn't used up: on('own')", str(warning.message))

    def test_one_of_each_is_silent(self):
        with self.silence() as box:
            tool = box.stub("tool").on(times=1)
            box.run(["tool"])
            tool.wait_for_calls(1)


async def async_handler(call):
    return Reply("never")


class Handlers(MistakeCase):
    def test_one_that_could_never_run_is_refused_although_nothing_calls_it(self):
        def generator(call):
            yield Reply()

        async def async_generator(call):
            yield Reply()

        tool = self.sandbox().stub("tool")
        for handler in (async_handler, functools.partial(async_handler), async_generator):
            self.assertRaisesRegex(TypeError, "is async.*plain function", tool.on, handler=handler)
        self.assertRaisesRegex(TypeError, "has a yield", tool.on, handler=generator)

    def test_one_that_returns_a_coroutine_fails_with_the_same_cure(self):
        with self.failing_sandbox("is async.*plain function") as box:
            box.stub("tool").on(handler=lambda call: async_handler(call))
            box.run(["tool"])


class Aliases(MistakeCase):
    def test_no_alias_passes_a_stub_by(self):
        with self.silence(aliases={"tool": ["echo", "real"], "short": ["ls", "-l"]}) as box:
            self.assertEqual(box.run(["tool"]).stdout, "real\n")
            box.stub("tool").on(stdout="stub ")
            box.stub("ls").on("-l", stdout="listed")
            self.assertEqual(box.run(["sh", "-c", "tool; short"]).stdout, "stub listed")
            self.assertEqual(box.run(["tool"]).stdout, "stub ")
