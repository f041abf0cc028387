"""An attribute that is set after ``setUp`` takes effect, if it still can."""

import linecache
import os

from skyreach_testkit import CommandTimeout, run_weave
from tests.runners.test_case import InnerCase
from tests.support import sandbox_warnings

PRINT = ["sh", "-c", 'echo "${A-none} ${B-none} ${C-none}"']


class Honoured(InnerCase):
    def check_passes(self, body, **attributes):
        result = self.run_inner(body, **attributes)
        self.assertEqual([text for _, text in result.errors + result.failures], [])

    def test_variables_reach_every_way_of_running_a_command(self):
        def body(case):
            case.assertExit(case.run_command(PRINT), stdout="old old none\n")
            case.command_env = {"A": "new", "C": "new"}
            for result in (
                case.run_command(PRINT),
                case.sandbox.run(PRINT),
                case.spawn(PRINT).wait(),
                case.run_scribe([], entry=PRINT),
                run_weave([], repo=case.repo, entry=PRINT),
            ):
                case.assertExit(result, stdout="new none new\n")
            case.command_env["B"] = "in place"
            case.assertEqual(case.sandbox.env, {"A": "new", "B": "in place", "C": "new"})

        self.check_passes(body, command_env={"A": "old", "B": "old"})

    def test_what_the_test_did_to_sandbox_env_survives(self):
        def body(case):
            case.sandbox.env.update(A="own", C="own")
            del case.sandbox.env["B"]
            case.command_env = {"A": "new", "B": "new"}
            case.assertExit(case.run_command(PRINT), stdout="own none own\n")
            case.command_env = {"C": "replaced with the rest"}
            case.sandbox.env = {"B": "alone"}
            case.assertExit(case.run_command(PRINT), stdout="none alone none\n")

        self.check_passes(body, command_env={"A": "old", "B": "old"})

    def test_a_build_gets_an_alias_which_can_change_and_go(self):
        def body(case):
            build = case.build_once(lambda sandbox: sandbox.write("tool", "#!/bin/sh\necho built $1\n"))
            for word in ("once", "twice"):
                case.command_aliases = {"tool": map(str, [build / "tool", word])}
                for _ in range(2):
                    case.assertExit(case.run_command(["sh", "-c", "tool"]), stdout=f"built {word}\n")
            case.command_aliases = {}
            case.assertExit(case.run_command(["sh", "-c", "tool"]), 127)

        self.check_passes(body)

    def test_the_timeout_holds_for_commands_and_for_an_earlier_stub(self):
        def body(case):
            stub = case.stub("tool")
            case.command_timeout = 0.05
            with case.assertRaisesRegex(CommandTimeout, "after 0.05 s"):
                case.run_command(["sleep", "600"])
            with case.assertRaisesRegex(AssertionError, "within 0.05 s"):
                stub.wait_for_calls(1)

        self.check_passes(body, command_timeout=5)

    def test_the_variable_that_keeps_the_sandbox(self):
        os.environ["MY_KEEP"] = "1"
        self.check_passes(lambda case: setattr(case, "keep_on_fail_env", "MY_KEEP"))
        self.assertEqual(len(self.kept()), 1)

    def test_a_bad_value_is_refused_by_the_next_command(self):
        def body(case):
            case.command_env = ["A=1"]
            case.run_command(["true"])

        [(_, text)] = self.run_inner(body).errors
        self.assertIn("env must be a mapping", text)
        self.assertIn("Look inside", text)


class BeforeTheBlock(InnerCase):
    def test_a_sandbox_takes_its_clock_and_variables_before_it_is_entered(self):
        sandbox = self.new_sandbox()
        sandbox.set_clock("2026-07-11T00:00:00Z")
        sandbox.env["A"] = "early"
        with sandbox:
            result = sandbox.run(["sh", "-c", "echo $A $SOURCE_DATE_EPOCH"])
        self.assertEqual(result.stdout, "early 1783728000\n")


class LateClock(InnerCase):
    def warnings_of(self, *steps):
        with sandbox_warnings() as found, self.new_sandbox() as box:
            for step in steps:
                if step == "clock":
                    box.set_clock("2026-07-11T00:00:00Z")  # The warning points here.
                else:
                    getattr(box, step)(["true"])
        return found

    def test_one_after_the_last_spawn_warns_at_its_line(self):
        for steps in (["spawn", "clock"], ["clock", "spawn", "run", "clock"]):
            [warning] = self.warnings_of(*steps)
            self.assertIn("Call set_clock before spawn", str(warning.message))
            self.assertIn("points here", linecache.getline(warning.filename, warning.lineno))

    def test_one_that_a_command_follows_or_no_spawn_precedes_is_silent(self):
        for steps in ("clock spawn", "spawn clock run", "spawn clock spawn", "run clock"):
            self.assertEqual(self.warnings_of(*steps.split()), [], steps)
