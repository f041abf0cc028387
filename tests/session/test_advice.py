"""Advice works when it is followed: each test makes a mistake, reads the cure, and applies it."""

import ast
import asyncio
import os
import re
import shlex
import subprocess
from datetime import datetime, timezone
from pathlib import Path
from unittest import mock

from skyreach_testkit import (
    CommandTimeout,
    Contains,
    Isolation,
    Layout,
    OutputLimitExceeded,
    Reply,
    get_repo_path,
    run_scribe,
    with_temp_repo,
)
from tests.support import PYTHON, ScratchCase, needs_landlock, needs_program, sandbox_warnings, sh


class AdviceCase(ScratchCase):
    def advice(self, pattern, mistake, *args, **options):
        """Make the mistake, and return the last group of the pattern that its message must match."""
        with self.assertRaises(Exception) as caught:
            mistake(*args, **options)
        return self.found(pattern, str(caught.exception))

    def found(self, pattern, message):
        self.assertRegex(message, pattern)
        match = re.search(pattern, message)
        return match[match.lastindex or 0]

    def list_to_write(self, mistake, *args, **options):
        return ast.literal_eval(self.advice(r"write (\[.*\])$", mistake, *args, **options))

    def warning_of(self, body, **settings):
        with sandbox_warnings() as warned, self.new_sandbox(**settings) as sandbox:
            body(sandbox)
        return "\n".join(str(warning.message) for warning in warned)

    def assertCures(self, pattern, mistaken, *cured):
        """The first function of a sandbox gets a warning that matches, and the others get none."""
        self.assertRegex(self.warning_of(mistaken), pattern)
        self.assertEqual([self.warning_of(body) for body in cured], [""] * len(cured))


class StringsForLists(AdviceCase):
    def test_a_command_line(self):
        sandbox = self.sandbox(layout=Layout({"a.txt": ""}))
        for line, printed in (
            ("echo one two", "one two\n"),
            (b"echo bytes", "bytes\n"),
            ("printf '%s|' 'a b' \"c;d\" e\\ f", "a b|c;d|e f|"),
            ("echo it's", "it's\n"),
            ("echo a | tr a b", "b\n"),
            ("echo *.txt", "a.txt\n"),
            ("A=1 printenv A", "1\n"),
            ('echo "$HOME"', f"{sandbox.home}\n"),
            ("echo ~", f"{sandbox.home}\n"),
            ("echo " + "long " * 100, "long " * 99 + "long\n"),
        ):
            with self.subTest(line):
                self.assertEqual(sandbox.run(self.list_to_write(sandbox.run, line)).stdout, printed)
        self.assertEqual(self.list_to_write(sandbox.spawn, "git status"), ["git", "status"])

    def test_arguments_that_only_look_like_a_shells(self):
        sandbox = self.sandbox(entry=["echo"])
        words = ast.literal_eval(self.advice(r"write (\[.*\])\n", sandbox.run, "add why?"))
        self.assertEqual(sandbox.run(words).stdout, "add why?\n")

    def test_a_path(self):
        sandbox = self.sandbox()
        program = sandbox.write("my tool", "#!/bin/sh\necho ran\n")
        self.assertEqual(sandbox.run(self.list_to_write(sandbox.run, program)).stdout, "ran\n")

    def test_an_entry_or_an_alias_still_gets_its_arguments(self):
        sandbox = self.sandbox()
        for line in ("echo one", "true && echo one"):
            with self.subTest(line):
                entry = self.list_to_write(sandbox.run, ["two"], entry=line)
                self.assertEqual(sandbox.run(["two"], entry=entry).stdout, "one two\n")
                self.assertEqual(self.list_to_write(self.new_sandbox, entry=line), entry)
                self.assertEqual(self.list_to_write(self.new_sandbox, aliases={"say": line}), entry)
                self.assertEqual(sh(self.sandbox(aliases={"say": entry}), "say two").stdout, "one two\n")

    def test_commands_to_type(self):
        with with_temp_repo("typing", project_root=self.project) as repo:
            commands = self.list_to_write(run_scribe, "start P13\nmove ne\n", repo=repo, entry=["cat"])
            typed = run_scribe(commands, repo=repo, entry=["cat"]).stdout
        self.assertEqual(typed, "start P13\nmove ne\nfinalize\nexit\n")

    def test_globs_and_paths_keep_their_spaces(self):
        sandbox = self.sandbox()
        for given in ("my file", Path("your file"), 7):
            with sandbox.assert_changes(created=self.list_to_write(sandbox.assert_changes, created=given)):
                sandbox.write(str(given), "")
        self.assertEqual(self.list_to_write(sandbox.assert_unchanged, ignore=None), [])
        self.assertEqual(self.list_to_write(Isolation, allow_read="/a b"), ["/a b"])

    @needs_program("git")
    def test_what_is_no_word(self):
        sandbox = self.sandbox(init_git=True)
        self.advice(r"as a \* before it", sandbox.git, ["status", "--short"])
        self.assertEqual(sandbox.git(*["status", "--short"]), "")
        self.advice(r"as a \* before it", Contains, ["a", "b"])
        self.assertTrue(Contains(*["a", "b"])("ab"))
        self.advice(r"convert it with str\(\)", sandbox.run, ["echo", 3])
        self.assertEqual(sandbox.run(["echo", str(3)]).stdout, "3\n")


class Checks(AdviceCase):
    def test_a_folder_for_its_files(self):
        sandbox = self.sandbox()

        def create(name, glob):
            with sandbox.assert_changes(created=[glob]):
                sandbox.write(name, "")

        create("out/b", self.advice(r"in it, (\S+)\)", create, "out/a", "out"))

    def test_stderr_that_went_elsewhere(self):
        sandbox = self.sandbox()
        result = sh(sandbox, "echo a >&2", tty=True)
        tty = self.advice(r"apart with tty=(\(.*\))", sandbox.assert_exit, result, stderr="a\n")
        sandbox.assert_exit(sh(sandbox, "echo a >&2", tty=ast.literal_eval(tty)), stderr="a\n")
        result = sh(sandbox, "echo a >&2", merge_stderr=True)
        self.advice("Check stdout=", sandbox.assert_exit, result, stderr="a\n")
        sandbox.assert_exit(result, stdout="a\n")

    def test_a_process_for_a_result(self):
        sandbox = self.sandbox()
        process = sandbox.spawn(["true"])
        self.advice(r"call wait\(\)", sandbox.assert_exit, process)
        sandbox.assert_exit(process.wait())

    def test_a_crash_taken_for_a_refusal(self):
        def expecting(code):
            return lambda sandbox: sandbox.assert_exit(sh(sandbox, "ulimit -c 0; kill -SEGV $$"), code)

        code = self.found(r"should crash, expect (-\d+)", self.warning_of(expecting(lambda code: code != 0)))
        self.assertEqual(self.warning_of(expecting(int(code))), "")

    def test_predicates_and_types(self):
        check = self.sandbox().assert_shape
        self.advice(r"as in value.isdigit\(\)", check, "1", lambda value: value.isdigit)
        check("1", lambda value: value.isdigit())
        self.advice(r"wrap that in all\(", check, [1], lambda value: (n > 0 for n in value))
        check([1], lambda value: all(n > 0 for n in value))
        self.advice("use the bare type", check, [1], list[int])
        check([1], list)


class Files(AdviceCase):
    def test_none_as_content(self):
        name = self.advice("write '(.*)' for a folder", Layout, {"logs": None})
        self.assertTrue((self.sandbox(layout=Layout({name: None})).path / "logs").is_dir())

    def test_a_mapping_for_a_layout(self):
        self.advice(r"write Layout\(", self.new_sandbox, layout={"a": ""})
        self.sandbox(layout=Layout({"a": ""}))

    def test_a_file_in_the_way_of_a_folder(self):
        first, second = Layout({"a": ""}), Layout({"a/b": ""})
        self.advice(r"with without\(\)", lambda: self.sandbox(layout=first.merge(second)))
        self.sandbox(layout=first.without("a").merge(second))

    @needs_program("git")
    def test_a_hook_in_a_layout(self):
        self.advice(r"init_git=True, then sandbox.write\(\)", Layout, {".git/hooks/pre-commit": ""})
        sandbox = self.sandbox(init_git=True)
        sandbox.write(".git/hooks/pre-commit", "#!/bin/sh\ntouch ran\n")
        sandbox.commit()
        self.assertTrue((sandbox.path / "ran").exists())

    def test_a_working_directory_that_is_missing(self):
        self.advice("add it to the layout", self.sandbox().run, ["true"], cwd="work")
        self.sandbox(layout=Layout({"work/": None})).run(["true"], cwd="work", check=True)

    def test_several_json_values(self):
        sandbox = self.sandbox(layout=Layout({"log": "1\n2\n"}))
        self.advice("read it as JSON Lines", sandbox.read_json, "log")
        self.assertEqual(sandbox.read_jsonl("log"), [1, 2])

    def test_a_path_outside_the_root(self):
        os.environ["REPO_ROOT"] = str(self.project)
        self.advice("pass relative segments", get_repo_path, "/data")
        self.assertEqual(get_repo_path("data"), self.project / "data")

    def test_a_base_that_cannot_be_used(self):
        for base in (self.write("file", "") / "below", self.project / ("long" * 60)):
            os.environ.pop("TEST_REPO_BASE", None)
            self.advice("(?i)set TEST_REPO_BASE", self.sandbox, base=base)
            os.environ["TEST_REPO_BASE"] = str(self.scratch / "base")
            self.sandbox(base=base)

    def test_a_variable_with_an_unknown_value(self):
        os.environ["SKYREACH_ISOLATION"] = "maybe"
        for value in self.advice("use one of (.*)", self.sandbox).split(", "):
            if value != "required":  # That depends on the machine.
                os.environ["SKYREACH_ISOLATION"] = value
                self.sandbox()


class Commands(AdviceCase):
    def test_a_time_that_cannot_be_read(self):
        sandbox = self.sandbox()
        for when in ("tomorrow", "2026-07-11", 5):
            sandbox.set_clock(self.advice("write it like '(.*?)'", sandbox.set_clock, when))
        sandbox.set_clock(datetime(2026, 7, 11, tzinfo=timezone.utc))

    def test_a_mocked_subprocess(self):
        sandbox = self.sandbox()
        with mock.patch("subprocess.run"):
            self.advice("end that patch", sandbox.run, ["true"])
        sandbox.run(["true"], check=True)

    def test_too_much_output(self):
        sandbox = self.sandbox()
        with self.assertRaisesRegex(OutputLimitExceeded, "raise max_output"):
            sandbox.run(["seq", "1000"], max_output=100)
        sandbox.run(["seq", "1000"], max_output=10_000, check=True)

    def test_streams_that_contradict_the_terminal(self):
        sandbox = self.sandbox()
        self.advice("take 'stdin' out of tty", sandbox.run, ["cat"], input="a", tty=("stdin", "stdout"))
        self.assertEqual(sandbox.run(["cat"], input="a", tty=("stdout",)).stdout, "a")
        self.advice("name both or neither", sandbox.run, ["true"], merge_stderr=True, tty=("stdout",))
        for tty in (("stdout", "stderr"), ("stdin",)):
            sandbox.run(["true"], merge_stderr=True, tty=tty, check=True)

    def test_styles_without_a_terminal(self):
        sandbox = self.sandbox()
        self.advice("with tty=True", lambda: sandbox.run(["echo", "a"]).styled_text)
        self.assertIn("a", sandbox.run(["echo", "a"], tty=True).styled_text)

    def test_a_line_that_is_too_long_to_type(self):
        sandbox = self.sandbox()
        with sandbox.spawn(["cat"], tty=True) as process:
            self.advice("Pass the text as input=", process.send_line, "x" * 5000)
        self.assertIn("5000", sandbox.run(["wc", "-c"], tty=True, input="x" * 5000).text)

    def test_text_that_wraps(self):
        sandbox = self.sandbox()
        script = "echo a-long-word"

        def show(wanted, **options):
            with sandbox.spawn(["sh", "-c", script], tty=True, **options) as process:
                process.expect_screen(wanted)

        for wanted in ("a-long-word", Contains("a-long-word")):
            self.advice("give size= more columns", show, wanted, size=(8, 24))
            show(wanted, size=(20, 24))

    def test_a_wait_for_nothing(self):
        def waiting_for(wanted):
            return lambda sandbox: sandbox.spawn(["cat"], tty=True).expect_screen(wanted)

        self.assertCures("lambda screen: not screen", waiting_for(""), waiting_for(lambda screen: not screen))

    def test_a_condition_that_cannot_be_met(self):
        with self.sandbox().spawn(["cat"]) as process:
            self.advice("put lambda: before", process.wait_until, True)
            with self.assertRaisesRegex(CommandTimeout, "make it return True"):
                process.wait_until(lambda: None, timeout=0.01)
            process.wait_until(lambda: True)

    def test_a_failure_that_nobody_read(self):
        self.assertCures(
            "exit code",
            lambda sandbox: sh(sandbox, "exit 127"),
            lambda sandbox: sh(sandbox, "exit 127").exit_code,
        )

    @needs_landlock
    def test_a_write_that_isolation_refused(self):
        (outside := self.scratch / "outside").mkdir()
        with self.failing_sandbox() as sandbox:
            sandbox.assert_exit(sandbox.run(["touch", outside / "a"]))
        self.found(r"(?s)allow_write=.*SKYREACH_ISOLATION=off", self.message + self.printed)
        self.sandbox(isolation=Isolation(allow_write=[outside])).run(["touch", outside / "a"], check=True)
        os.environ["SKYREACH_ISOLATION"] = "off"
        self.sandbox().run(["touch", outside / "b"], check=True)


class StubsAndBuilds(AdviceCase):
    def test_replies_in_turn(self):
        def in_turn(call):
            yield Reply(stdout="a")

        sandbox = self.sandbox()
        stub = sandbox.stub("tool")
        self.advice("a rule with times=1 for each", stub.on, handler=in_turn)
        for text in "ab":
            stub.on(stdout=text, times=1)
        self.assertEqual(sh(sandbox, "tool; tool").stdout, "ab")

    def test_an_async_handler(self):
        async def reply(call):
            return Reply(stdout="a")

        sandbox = self.sandbox()
        self.advice(r"asyncio.run\(\)", sandbox.stub("tool").on, handler=reply)
        sandbox.stub("tool").on(handler=lambda call: asyncio.run(reply(call)))
        self.assertEqual(sandbox.run(["tool"]).stdout, "a")

    def test_a_rule_that_was_not_used_up(self):
        def with_rule(**options):
            return lambda sandbox: (sandbox.stub("tool").on(**options), sandbox.run(["tool"]))

        self.assertCures("Lower times=", with_rule(times=2), with_rule(times=1), with_rule())


class Transcripts(AdviceCase):
    def test_an_indent_that_differs(self):
        path = self.write("a.t", "Prose\n\n    $ echo a\n    a\n")
        sandbox = self.sandbox()
        indent = self.advice(r"indent=\) to (\d+)", sandbox.assert_transcript, path)
        sandbox.assert_transcript(path, indent=int(indent))

    def test_a_command_that_goes_on(self):
        sandbox = self.sandbox()
        for start, rest, printed in (("echo a \\", ["b"], "a b"), ("cat <<END", ["a", "END"], "a")):
            for prefix in ("", "> "):
                lines = [f"$ {start}", *(prefix + line for line in rest), printed]
                path = self.write("a.t", "Prose\n" + "".join(f"  {line}\n" for line in lines))
                if prefix:
                    sandbox.assert_transcript(path)
                else:
                    self.advice("with '> '", sandbox.assert_transcript, path)

    def test_a_block_that_is_not_meant_to_run(self):
        def stray(mark=""):
            text = f"```console\n$ true\n```\n\n{mark}\n```console\nstray\n$ true\n```\n"
            self.sandbox().assert_transcript(self.write("b.md", text))

        stray(self.advice("put '(.*?)' before the block", stray))

    @needs_program("bash", "dash")
    def test_a_feature_of_bash(self):
        path = self.write("a.t", "Prose\n  $ [[ a == a ]]\n")
        sandbox = self.sandbox()
        shell = self.advice('pass shell="(.*?)"', sandbox.assert_transcript, path, shell="dash")
        sandbox.assert_transcript(path, shell=shell)


class CommandLine(AdviceCase):
    def status_and_output(self, *args):
        done = self.run_kit(*args)
        return done.returncode, done.stdout + done.stderr

    def test_an_age_that_cannot_be_read(self):
        age = self.found(r"as in (\w+)", self.status_and_output("clean", "--older-than", "soon")[1])
        self.assertEqual(self.status_and_output("clean", "--older-than", age)[0], 0)

    def test_a_sandbox_in_another_base(self):
        with self.failing_sandbox(base=self.scratch / "other"):
            self.fail("its own failure")
        self.assertIn("pass --base", self.status_and_output("show")[1])
        self.assertIn("its own failure", self.status_and_output("show", "--base", self.scratch / "other")[1])

    def test_the_command_that_looks_inside(self):
        with self.failing_sandbox(base=self.scratch / "a base", layout=Layout({"marker": ""})):
            self.fail()
        args = shlex.split(self.found("Look inside: python -m skyreach_testkit (.*)", self.printed))
        self.assertIn("marker", self.status_and_output(*args, "--", "ls")[1])


class Suites(AdviceCase):
    """Mistakes in a whole test file, which runs in a Python of its own."""

    def printed_by(self, body, bases="SandboxTestCase", **env):
        lines = "".join(f"    {line}\n" for line in body.split("\n"))
        self.write(
            "test_it.py",
            "from unittest import IsolatedAsyncioTestCase, TestCase\nfrom skyreach_testkit import *\n"
            f"class It({bases}):\n{lines}",
        )
        return self.python("-B", "-m", "unittest", "test_it", env=env).stderr

    def assertQuiet(self, printed):
        self.assertRegex(printed, r"\A\.\n-+\nRan 1 test .*\n\nOK\n\Z")

    def test_bases_in_the_wrong_order(self):
        body = "def test(self): self.repo"
        bases = self.found(r"as in `class It\((.*)\)`", self.printed_by(body, "TestCase, SandboxMixin"))
        self.assertQuiet(self.printed_by(body, bases))

    def test_an_async_test(self):
        body = "async def test(self): self.repo"
        self.assertQuiet(self.printed_by(body, self.found(r"subclass \((.*?)\)", self.printed_by(body))))

    def test_a_setting_that_comes_too_late(self):
        body = "def setUp(self): {}; {}\ndef test(self): assert (self.repo / 'a').exists()"
        steps = ["super().setUp()", "self.layout = Layout({'a': ''})"]
        self.assertIn("in setUp before super().setUp()", self.printed_by(body.format(*steps)))
        self.assertQuiet(self.printed_by(body.format(*reversed(steps))))

    def test_a_snapshot_that_holds_a_secret(self):
        body = (
            "def test(self): import os; self.command_env = dict(API_TOKEN=os.environ['API_TOKEN']); {}; "
            "self.assertSnapshot(self.run_command(['printenv', 'API_TOKEN']))"
        )
        env = {"API_TOKEN": "made-up-8f3a9c2e71b4", "SKYREACH_SNAPSHOTS": "always"}
        self.found(r"command_env .* redact\(\)", self.printed_by(body.format("pass"), **env))
        for cure in (
            "self.command_env = {'API_TOKEN': 'x'}",
            f"self.redact({env['API_TOKEN']!r}, '[TOKEN]')",
        ):
            self.assertIn("\nOK\n", self.printed_by(body.format(cure), **env))

    def test_a_path_that_the_program_wrapped(self):
        body = "def test(self): self.assertSnapshot(self.run_command({!r}, size={}))"
        command = ["sh", "-c", 'pwd | fold -w "$COLUMNS"']
        printed = self.printed_by(body.format(command, (10, 24)), SKYREACH_SNAPSHOTS="always")
        size = self.found(r"with size=(\(.*?\))", printed)
        self.assertIn("\nOK\n", self.printed_by(body.format(command, size), SKYREACH_SNAPSHOTS="always"))
        self.assertQuiet(self.printed_by(body.format(command, size), SKYREACH_SNAPSHOTS="no"))

    def test_the_command_that_updates_a_transcript(self):
        self.write("a.t", "Prose\n  $ echo new\n  old\n")
        body = "def test(self): self.assertTranscript('a.t')"
        line = self.found("To update the file, run: (.*)", self.printed_by(body))
        path = f"{Path(PYTHON).parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(
            line, shell=True, cwd=self.project, env=self.environment(PATH=path), capture_output=True
        )
        self.assertQuiet(self.printed_by(body))
