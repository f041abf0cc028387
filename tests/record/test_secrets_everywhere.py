"""One rule for secrets holds for the record, snapshots, transcripts, reports and the kit's own messages."""

import contextlib
import datetime
import io
import os
import re
import unittest
import unittest.mock
from subprocess import CalledProcessError

from skyreach_testkit import Contains, Layout, SandboxTestCase
from tests.cli.harness import record_of
from tests.support import ScratchCase, program, sandbox_warnings

# Each secret starts and ends with a telling part, so that a piece of one is noticed too.
TOKEN = "hunter" + "0123456789" * 3 + "retnuh"
ODD_PASSWORD = TOKEN[:6] + '"\\é-' + TOKEN[-6:]  # As one literal, it would be no secret.
LEAK = re.compile("hunte|etnuh")


class SecretCase(ScratchCase):
    def run_inner(self, body, **variables):
        """Run a test with these variables inherited. Return what it printed, with its failure if any."""
        members = {"project_root": self.project, "layout": Layout(), "test_it": body, "__module__": "inner"}
        module = type(os)("inner")
        module.__file__ = str(self.project / "test_inner.py")
        result = unittest.TestResult()
        with (
            unittest.mock.patch.dict("sys.modules", inner=module),
            unittest.mock.patch.dict(os.environ, variables),
            contextlib.redirect_stderr(io.StringIO()) as said,
        ):
            type("Inner", (SandboxTestCase,), members)("test_it").run(result)
        return "".join(text for _, text in result.failures + result.errors) + said.getvalue()

    def assertNothingStored(self):
        for path in self.project.rglob("*"):
            if path.is_file():
                self.assertNotRegex(path.read_text(errors="replace"), LEAK, path)


class Stored(SecretCase):
    def check_refused(self, body, name, value):
        for mode in ("new", "always"):
            report = self.run_inner(body, SKYREACH_SNAPSHOTS=mode, **{name: value})
            self.assertIn(f"holds a secret from the inherited value of {name}", report)
            self.assertNotRegex(report, LEAK)
            self.assertNothingStored()

    def test_a_password_in_any_variable_is_in_no_snapshot_transcript_or_record(self):
        for name, value in {
            "DATABASE_URL": f"postgres://me:{TOKEN}@db/x",
            "MONGO": f"mongodb://u:{TOKEN}@h",
            "STORAGE": f"AccountName=me;AccountKey={TOKEN}==;EndpointSuffix=example.invalid",
            "SQL": f"Server=db;User Id=me;Password=Tr&a {TOKEN};",
            "PG": f"host=db password={TOKEN} user=me",
        }.items():
            transcript = self.write("cli.t", f"Text\n  $ printenv {name}\n")
            with self.subTest(name):
                self.check_refused(
                    lambda test, name=name: test.assertSnapshot(test.run_command(["printenv", name])),
                    name,
                    value,
                )
                self.check_refused(lambda test, path=transcript: test.assertTranscript(path), name, value)

    def test_a_token_that_the_screen_wrapped(self):
        def body(test, styled):
            with test.spawn(
                ["sh", "-c", 'printf "\\033[1m%60s$API_TOKEN done" ""; read x'], tty=True
            ) as shell:
                test.assertSnapshot({"screen": shell.expect_screen("done", styled=styled)})

        for styled in (False, True):
            self.check_refused(lambda test, styled=styled: body(test, styled), "API_TOKEN", TOKEN)

    def test_a_password_that_the_kit_escapes_or_indents(self):
        def in_a_folder(test):
            test.sandbox.write("out/file", f"{TOKEN[:20]}\n{TOKEN[20:]}\n")
            try:
                test.assertSnapshot(test.repo / "out")
            finally:
                os.unlink(test.repo / "out/file")

        self.check_refused(lambda test: test.assertSnapshot({"key": ODD_PASSWORD}), "DB_PASS", ODD_PASSWORD)
        self.check_refused(in_a_folder, "DB_PASS", TOKEN)

    def test_a_token_that_the_test_passes_on_under_a_telling_name(self):
        self.machine_has(CI_BOT=TOKEN)

        def body(test):
            test.assertSnapshot(test.run_command(["printenv", "GH_TOKEN"], env={"GH_TOKEN": TOKEN}))

        self.assertIn("inherited value of GH_TOKEN", self.run_inner(body, SKYREACH_SNAPSHOTS="always"))
        self.assertNothingStored()

    def test_a_token_that_the_suite_has_removed_from_the_environment(self):
        self.machine_has(GH_TOKEN=TOKEN)
        del os.environ["GH_TOKEN"]
        report = self.run_inner(
            lambda test: test.assertSnapshot(test.run_command(["echo", TOKEN])), SKYREACH_SNAPSHOTS="new"
        )
        self.assertIn("inherited value of GH_TOKEN", report)
        self.assertNotRegex(report, LEAK)
        self.assertNothingStored()

    def test_a_passphrase_that_is_wrapped_at_a_space(self):
        phrase = f"{TOKEN[:6]} {TOKEN[-6:]}"
        self.check_refused(lambda test: test.assertSnapshot(phrase.replace(" ", "\n")), "DB_PASS", phrase)

    def test_prose_in_a_variable_is_no_secret(self):
        def body(test):
            test.assertSnapshot("Basic support for --token rotation\n")

        report = self.run_inner(
            body, SKYREACH_SNAPSHOTS="always", MESSAGE="Basic support for --token rotation"
        )
        self.assertRegex(report, r"^Updated ")


class Printed(SecretCase):
    def test_no_failure_of_the_kits_shows_a_secret_or_a_piece_of_one(self):
        # The padding puts the secret across the place at which each kind of message cuts a text.
        def printing(test, padding, after=""):
            script = f'printf "%{padding}s$API_TOKEN%3000s\\n" "" ""; {after}'
            return test.run_command(["sh", "-c", script])

        def expect(test):
            with test.spawn(["sh", "-c", 'printf "$API_TOKEN%180s." ""; read x']) as shell:
                shell.wait_until(lambda: shell.stdout)
                shell.expect("never", timeout=0)

        def changes(test):
            with test.assertUnchanged():
                test.run_command(["sh", "-c", "echo $API_TOKEN > file"])

        def stub(test):
            tool = test.stub("tool")
            test.run_command(["tool", os.environ["API_TOKEN"]])
            return tool

        def handler(test):
            test.stub("tool").on(handler=lambda call: int(call.env["API_TOKEN"]))
            test.run_command(["tool"])

        bodies = {
            "report": lambda test: test.fail(printing(test, 1980).returncode),
            "diff": lambda test: test.assertExit(printing(test, 180), stdout="x"),
            "lines": lambda test: test.assertExit(printing(test, 180), stdout=["x"]),
            "predicate": lambda test: test.assertExit(printing(test, 180), stdout=Contains("x" * 9)),
            "pattern": lambda test: test.assertExit(printing(test, 0), stderr=re.compile(TOKEN)),
            "shape": lambda test: test.assertShape({"key": " " * 180 + TOKEN}, {"key": int}),
            "check": lambda test: printing(test, 0, "exit 1").check_returncode(),
            "json": lambda test: printing(test, 180).json(),
            "expect": expect,
            "missing program": lambda test: test.run_command([f"git clone {TOKEN}"]),
            "bytes": lambda test: test.assertShape(ODD_PASSWORD.encode(), str),
            "escaped": lambda test: test.assertExit(
                printing(test, 0), stderr=re.compile(re.escape(ODD_PASSWORD))
            ),
            "wait": lambda test: stub(test).wait_for_calls(2, timeout=0),
            "calls": lambda test: test.fail(stub(test).calls),
            "changes": changes,
            "stub": stub,
            "handler": handler,
        }
        for name, body in bodies.items():
            with self.subTest(name):
                report = self.run_inner(body, API_TOKEN=TOKEN, DB_PASS=ODD_PASSWORD)
                self.assertIn("Sandbox preserved", report)
                self.assertNotRegex(report, LEAK)

    def test_nor_does_a_warning_or_an_error_that_is_read_after_the_block(self):
        script = 'printf "$GIVEN_TOKEN%980s." "" >&2; kill -SEGV $$'
        with sandbox_warnings() as caught, self.new_sandbox(env={"GIVEN_TOKEN": TOKEN}) as box:
            box.run(["sh", "-c", script])
            result = box.run(["sh", "-c", script])
        with self.assertRaises(AssertionError) as failed:
            box.assert_exit(result)
        self.assertIn("[$GIVEN_TOKEN]", str(failed.exception))
        self.assertEqual(len(caught), 1)
        self.assertNotRegex(f"{failed.exception} {[str(each) for each in caught]}", LEAK)
        self.assertIn(TOKEN, result.stderr)

    def test_nor_an_error_about_a_path(self):
        self.machine_has(API_TOKEN=TOKEN)
        box = self.sandbox()
        for use in (
            lambda: box.run(["true"], cwd=TOKEN),
            lambda: box.write(f"../{TOKEN}", ""),
            lambda: box.assert_unchanged(ignore=[f"/{TOKEN}"]),
        ):
            with self.assertRaises((OSError, ValueError)) as caught:
                use()
            self.assertNotRegex(str(caught.exception), LEAK)

    def test_nor_the_record_of_a_failure_that_quotes_a_result_which_was_cut(self):
        def body(test):
            printed = f"{'.' * 1980}{TOKEN}{'.' * 5000}{TOKEN}{'.' * 1980}"
            test.fail(test.run_command(["cat"], input=printed, env={"GIVEN_TOKEN": TOKEN}))

        self.run_inner(body)
        self.assertNothingStored()

    def test_a_computed_path_stays_readable_and_any_other_computed_value_does_not(self):
        box = self.sandbox(env={"DATA": self.scratch / "data", "API": f"/{TOKEN}"})
        result = box.run(["sh", "-c", "echo $DATA $API"])
        with self.assertRaises(AssertionError) as failed:
            box.assert_exit(result, 1)
        self.assertIn(f"\n{self.scratch}/data [$API]\n", str(failed.exception))

    def test_a_later_test_sees_a_value_that_was_only_an_earlier_ones_secret(self):
        with self.new_sandbox(env={"GIVEN_TOKEN": TOKEN}) as box:
            box.run(["true"], check=True)
        with self.assertRaisesRegex(CalledProcessError, TOKEN):
            self.sandbox().run(["false", TOKEN], check=True)


class NotHidden(SecretCase):
    def test_str_and_repr_show_a_token_that_the_test_made_up_but_not_an_inherited_one(self):
        os.environ["API_TOKEN"] = TOKEN[::-1]
        box = self.sandbox(env={"GIVEN_TOKEN": TOKEN})
        tool = box.stub("tool")
        tool.on(stdout=f"{TOKEN} {TOKEN[::-1]}")
        result = box.run(["tool", TOKEN, TOKEN[::-1]])
        for text in (str(result), str(result).partition("[stdout]")[2], repr(result), str(tool.calls)):
            self.assertIn(TOKEN, text)
            self.assertIn("[$API_TOKEN]", text)
            self.assertNotIn(TOKEN[::-1], text)

    def test_a_literal_of_the_tests_source_is_no_secret_under_any_name(self):
        self.write("test_aws.py", program("record/literals.py"))
        report = self.python("-m", "unittest", env={"SKYREACH_SNAPSHOTS": "always"}).stderr
        [snapshot] = self.project.rglob("*.snap")
        self.assertIn("now testing with swordfish", snapshot.read_text())
        self.assertIn("[stdout]\nmade-up-token\n", report)
        self.assertNotIn("[$", report)

    def test_a_short_computed_value_stays_in_a_diff_but_is_not_stored_as_a_variable(self):
        today = datetime.date(2026, 7, 11).isoformat()
        with self.failing_sandbox(rf"\+due {today}") as box:
            box.assert_exit(box.run(["sh", "-c", "echo due $TODAY"], env={"TODAY": today}), stdout="none\n")
        [command] = record_of(box.path)["commands"]
        self.assertEqual((command["env"], command["withheld_env"]), ({}, ["TODAY"]))


class Hundreds(ScratchCase):
    def test_a_shared_sandbox_that_knows_many_secrets_still_hides_each(self):
        tokens = [f"{number:x}{TOKEN}{'z' * (number % 7)}" for number in range(150)]
        with self.failing_sandbox() as sandbox:
            sandbox.run(["true"], env={f"TOKEN_{number}": token for number, token in enumerate(tokens)})
            wrapped = f"{tokens[77][:20]}\n{tokens[77][20:]}"
            sandbox.assert_exit(sandbox.run(["cat"], input=f"{tokens[0]} {wrapped} {tokens[-1]}"), 1)
        self.assertIn("[$TOKEN_0] [$TOKEN_77] [$TOKEN_149]", self.message)
        self.assertNotRegex(self.message + self.printed, LEAK)
