"""A report leads to the cause: it shows what matters once, and advises only what could help."""

import os
import re

from tests.cli.harness import KeptCase, companion, kit_in_this_process, secret
from tests.support import PYTHON, needs_landlock

BANNER = 'for n in $(seq 30); do echo "  cmd$n <success|fail>    log an error or unknown hex"; done'


class ReportCase(KeptCase):
    def report_of(self, body, **settings):
        """The failure, and what the kit then printed."""
        with self.failing_sandbox(**settings) as sandbox:
            body(sandbox)
            self.fail("its own failure")
        return f"{self.message}\n{self.printed}"

    def report_after(self, script, **options):
        return self.report_of(lambda sandbox: sandbox.run(["sh", "-c", script], **options))


class Streams(ReportCase):
    def exit_report(self, text, **expected):
        def body(sandbox):
            sandbox.assert_exit(sandbox.run(["sh", "-c", "cat file; echo $((6 * 7)) >&2"]), **expected)

        return self.report_of(lambda sandbox: (sandbox.write("file", text), body(sandbox)))

    def test_one_that_the_check_showed_in_full_stands_once(self):
        for wanted in ("first\nother\n", lambda text: False, ["first"]):
            report = self.exit_report("first\nsecond\n", stdout=wanted)
            self.assertEqual((report.count("second"), report.count("$ sh")), (1, 1), report)
            self.assertIn("[stdout is shown above]\n[stderr]\n42\n", report)

    def test_so_does_a_single_line(self):
        self.assertEqual(self.exit_report("second\n", stdout=["first"]).count("second"), 1)

    def test_one_that_it_showed_in_part_is_in_the_transcript(self):
        lines = "".join(f"line {number}\n" for number in range(12))
        for wanted in (f"{lines}more\n", re.compile("more"), ["other", ...]):
            self.assertIn(f"[stdout]\n{lines}", self.exit_report(lines * 2, stdout=wanted))
        self.assertIn(f"[stdout]\n{lines}", self.exit_report(lines, stdout=f"{lines}more\n" * 30))
        self.assertIn("[stdout]\nright\n[stderr is shown above]", self.exit_report("right\n", stderr=""))

    def test_an_earlier_run_of_the_same_command_keeps_its_output(self):
        def body(sandbox):
            for text in ("earlier", "later"):
                sandbox.write("file", text)
                result = sandbox.run(["cat", "file"])
            sandbox.assert_exit(result, stdout="")

        self.assertRegex(self.report_of(body), r"\[stdout\]\nearlier\n.*\n\n\$ cat file\n\[shown above\]")

    def test_a_long_session_keeps_its_errors_and_points_to_show(self):
        report = self.report_after(f"{BANNER}; echo Unknown command: mv''oe; seq 40")
        gap = r"\[\.\.\. [\d,]+ bytes left out \.\.\.\]"
        self.assertRegex(report, rf"  cmd20 .*\n{gap}\nUnknown command: mvoe\n{gap}\n21\n")
        self.assertIn("`python -m skyreach_testkit show` has the rest", report)
        self.assertIn("cmd25", kit_in_this_process("show", cwd=self.project).stdout)
        self.assertNotIn("has the rest", self.report_after("seq 40"))

    def test_only_so_many_errors_are_kept(self):
        report = self.report_after("seq 30; seq -f 'error %g' 100; seq 30")
        self.assertEqual(re.findall(r"(?m)^error (\d+)", report), [str(n) for n in range(1, 11)])


@needs_landlock
class Advice(ReportCase):
    def test_it_follows_what_isolation_could_explain(self):
        for script in (
            "exit 1",
            "echo half done; exit 1",
            "echo x >&2; kill $$",
            "echo Cannot lock >&2; false",
        ):
            with self.subTest(script):
                self.assertIn("SKYREACH_ISOLATION=off", self.report_after(script))

    def test_it_does_not_follow_a_failure_that_gives_another_reason(self):
        self.assertNotIn("ISOLATION", self.report_after(f"'{PYTHON}' -IS -c '1 / 0'"))
        self.assertNotIn("ISOLATION", self.report_after("echo Cannot read properties of null >&2; exit 1"))
        self.assertNotIn("ISOLATION", self.report_after("echo usage >&2; exit 2", merge_stderr=True))
        self.assertNotIn("ISOLATION", self.report_of(lambda sandbox: sandbox.spawn(["cat"])))


class Builds(ReportCase):
    def test_list_and_show_tell_a_build_from_a_test(self):
        def build(sandbox):
            sandbox.write("tool", "#!/bin/sh\n")

        self.report_of(lambda sandbox: sandbox.run([sandbox.build_once(build) / "tool"]))
        self.assertEqual(
            [item["outcome"] for item in kit_in_this_process("list", "--json", cwd=self.project).json()],
            ["build", "failed"],
        )
        self.assertNotIn(
            "passed",
            kit_in_this_process("list", cwd=self.project).stdout
            + kit_in_this_process("show", "builds/", cwd=self.project).stdout,
        )
        self.assertIn(
            "it uses the kept build, so a fix shows only when you rerun",
            kit_in_this_process("show", cwd=self.project).stdout,
        )
        self.report_after("true")
        self.assertNotIn("kept build", kit_in_this_process("show", cwd=self.project).stdout)


class Aliases(ReportCase):
    def test_a_kept_sandbox_holds_no_token_and_shell_takes_it_from_the_environment(self):
        os.environ["API_TOKEN"] = inherited = secret("'$(2)")
        aliases = {
            "known": ["echo", f"<{inherited}>", ""],
            "option": ["echo", "--password", secret(3), f"https://me:{secret(4)}@localhost"],
        }

        def body(sandbox):
            sandbox.assert_exit(sandbox.run(["known"]), stdout=f"<{inherited}> \n")
            self.assertIn(secret(4), sandbox.run(["option"]).stdout)

        self.assertIn("its own failure", self.report_of(body, aliases=aliases))
        [repo] = self.kept()
        stored = b"".join(path.read_bytes() for path in companion(repo).rglob("*") if path.is_file())
        self.assertNotIn(b"hunter", stored)
        shell = ("-m", "skyreach_testkit", "shell", "--")
        self.assertEqual(self.python(*shell, "known").stdout, f"<{inherited}> \n")
        self.assertIn("ALIAS_SECRET_1: export it first", self.python(*shell, "option").stderr)
