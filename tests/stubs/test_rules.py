import re
from pathlib import Path
from unittest.mock import ANY

from skyreach_testkit import Reply
from tests.stubs.test_calls import StubCase


class Rules(StubCase):
    def answer(self, *args):
        return self.box.run(["tool", *args]).stdout

    def test_a_rule_matches_the_start_of_the_arguments(self):
        table = [
            ((), [[], ["x"]], []),
            (("a", "b"), [["a", "b"], ["a", "b", "c"]], [["a"], ["x", "a", "b"], ["a", "bb"]]),
            ((re.compile(r"v\d"),), [["v1"], ["--tag=v2.0"]], [["v"], ["x", "v1"]]),
            ((ANY, "b"), [["x", "b"], ["", "b"]], [["b"], ["x", "y", "b"]]),
            ((..., "b"), [["b"], ["x", "y", "b", "z"]], [[], ["x"]]),
            (("a", ..., "b", "c"), [["a", "b", "x", "b", "c"]], [["a", "b", "x", "c"], ["b", "c"]]),
            ((Path("a/b"), b"\xff"), [["a/b", "\udcff"]], [["a/b", "x"]]),
        ]
        for number in range(len(table)):
            self.box.stub(f"t{number}").on(stdout="miss")
        for number, (expected, hits, misses) in enumerate(table):
            self.box.stub(f"t{number}").on(*expected, stdout="hit")
            for args in hits + misses:
                with self.subTest(expected=expected, args=args):
                    result = self.box.run([f"t{number}", *args])
                    self.assertEqual(result.stdout, "hit" if args in hits else "miss")

    def test_a_reply_has_both_streams_and_an_exit_code(self):
        self.tool.on(stdout="out\n", stderr="err\n", exit_code=3)
        result = self.box.run(["tool"])
        self.assertEqual((result.stdout, result.stderr, result.exit_code), ("out\n", "err\n", 3))

    def test_limited_rules_come_first_in_the_order_given(self):
        self.tool.on(stdout="a", times=2).on(stdout="z").on(stdout="b", times=1)
        self.assertEqual([self.answer() for _ in range(5)], list("aabzz"))

    def test_a_limited_rule_is_not_used_up_by_other_calls(self):
        self.tool.on("push", stdout="once", times=1).on(stdout="usual")
        self.assertEqual([self.answer(verb) for verb in ("pull", "push", "push")], ["usual", "once", "usual"])

    def test_the_latest_unlimited_rule_wins(self):
        self.tool.on("status", stdout="first")
        self.assertEqual(self.answer("status"), "first")
        self.box.stub("tool").on(stdout="second")
        self.assertEqual(self.answer("status"), "second")

    def test_a_handler_can_reply_from_state(self):
        refs = {}

        def show(call):
            return Reply(refs[call.args[1]]) if call.args[1] in refs else Reply(stderr="none", exit_code=1)

        git = self.box.stub("git").on("show-ref", handler=show)
        git.on("update-ref", handler=lambda call: refs.update([call.args[1:]]))
        script = "git show-ref m || git update-ref m abc && git show-ref m"
        result = self.box.run(["sh", "-c", script], check=True)
        self.assertEqual((result.stdout, result.stderr), ("abc", "none"))

    def test_a_handler_can_run_commands_while_the_caller_waits(self):
        self.tool.on("inner", stdout="deep").on("outer", handler=lambda _: Reply(self.answer("inner")))
        self.assertEqual(self.answer("outer"), "deep")

    def test_bad_rules_are_refused_at_once(self):
        for error, message, args, options in [
            (TypeError, "each argument by itself", [["a", "b"]], {}),
            (TypeError, "each argument by itself", [re.compile(b"a")], {}),
            (TypeError, "stdout must be str or bytes", [], {"stdout": 1}),
            (TypeError, "handler must be a function", [], {"handler": "x"}),
            (ValueError, "times must be 1 or more", [], {"times": 0}),
            (ValueError, "0 to 255", [], {"exit_code": 256}),
            (ValueError, "one way", [], {"stdout": "x", "passthrough": True}),
            (ValueError, "one way", [], {"exit_code": 1, "handler": print}),
        ]:
            with self.subTest(args=args, options=options), self.assertRaisesRegex(error, message):
                self.tool.on(*args, **options)

    def test_a_name_must_be_a_program_name(self):
        for name in ("", "..", "../x", "a\0", None):
            with self.subTest(name), self.assertRaisesRegex(ValueError, "like a program on PATH"):
                self.box.stub(name)
