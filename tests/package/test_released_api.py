"""What released versions offer. Code that was written against them must keep working: only add here."""

import contextlib
import inspect
import io
import itertools
import os
import subprocess
import unittest
from unittest import mock

import skyreach_testkit as kit
from skyreach_testkit import repo_root
from skyreach_testkit.cli import main
from tests.cli.harness import kit_in_this_process
from tests.support import ScratchCase

# Each signature is a lambda's. A later version may add parameters that have a default.
SIGNATURES = {
    "get_repo_root": "*, fallback=None",
    "get_repo_path": "*segments, fallback=None",
    "with_temp_repo": "title=None, *, init_git=False, keep_on_fail_env='KEEP_TEST_REPOS', "
    "layout=SKYREACH_LAYOUT, **settings",
    "run_scribe": "commands, *, repo, ensure_finalize=True, ensure_exit=True, prompt=None, **options",
    "run_weave": "args, *, repo, **options",
    "Call": "args, cwd, env, stdin",
    "Reply": "stdout='', stderr='', exit_code=0",
    "CommandFailed": "result",
    "CommandTimeout": "result, timeout, awaited='the command to exit'",
    "OutputLimitExceeded": "result, limit",
    "CommandResult.json": "self, stream='stdout'",
    "CommandResult.jsonl": "self, stream='stdout'",
    "CommandResult.check_returncode": "self",
    "Isolation": "*, allow_write=(), deny_read=DEFAULT_DENY_READ, allow_read=(), allow_tcp=True, "
    "required=False",
    "Layout": "files=None",
    "Layout.from_directory": "path",
    "Layout.merge": "self, files",
    "Layout.without": "self, *paths",
    "Process.expect": "self, text_or_pattern, timeout=...",
    "Process.send": "self, data",
    "Process.send_line": "self, text",
    "Process.send_signal": "self, sig",
    "Process.close_stdin": "self",
    "Process.wait": "self, timeout=...",
    "Stub.on": "self, *args, stdout='', stderr='', exit_code=0, times=None, handler=None, "
    "passthrough=False, read_stdin=False",
    "Stub.wait_for_calls": "self, count, timeout=...",
    "Sandbox": "title=None, *, suite=None, layout=Layout(), init_git=False, "
    "keep_on_fail_env='KEEP_TEST_REPOS', project_root=None, env=None, timeout=60, isolation=Isolation()",
    "Sandbox.write": "self, path, content",
    "Sandbox.read_json": "self, path",
    "Sandbox.read_jsonl": "self, path",
    "Sandbox.read_yaml": "self, path",
    "Sandbox.git": "self, *args",
    "Sandbox.commit": "self, message='Test commit'",
    "Sandbox.run": "self, args=(), *, entry=(), input=None, env=None, cwd=None, timeout=..., check=False, "
    "max_output=67108864",
    "Sandbox.spawn": "self, args=(), *, entry=(), tty=False, env=None, cwd=None, timeout=..., "
    "max_output=67108864",
    "Sandbox.stub": "self, name",
    "Sandbox.keep": "self, reason",
    "Sandbox.add_repo": "self, path, layout=Layout(), *, bare=False",
    "Sandbox.build_once": "self, function",
    "Sandbox.assert_exit": "self, result, code=0, *, stdout=None, stderr=None",
    "Sandbox.assert_changes": "self, *, created=(), modified=(), deleted=(), ignore=(), home=False",
    "Sandbox.assert_shape": "self, value, shape",
    "Sandbox.assert_snapshot": "self, value, name=None, *, fields=None, keep=()",
    "Sandbox.assert_transcript": "self, path",
    "Sandbox.redact": "self, value_or_pattern, placeholder",
    "Process.expect_screen": "self, text_or_pattern_or_predicate, timeout=...",
    "Process.press": "self, *keys",
    "SandboxMixin.assertTranscript": "self, path",
    "SandboxMixin.build_once": "self, function",
    "Sandbox.set_clock": "self, when, *, tick=False",
    "SandboxMixin.run_scribe": "self, commands, *, ensure_finalize=True, ensure_exit=True, prompt=None, "
    "**options",
    "SandboxMixin.run_weave": "self, args, **options",
    "SandboxMixin.run_command": "self, args=(), **options",
    "SandboxMixin.spawn": "self, args=(), **options",
    "SandboxMixin.stub": "self, name",
    "SandboxMixin.set_clock": "self, when, *, tick=False",
    "SandboxMixin.assertExit": "self, result, code=0, *, stdout=None, stderr=None",
    "SandboxMixin.assertChanges": "self, *, created=(), modified=(), deleted=(), ignore=(), home=False",
    "SandboxMixin.assertShape": "self, value, shape",
    "SandboxMixin.assertSnapshot": "self, value, name=None, *, fields=None, keep=()",
    "SandboxMixin.redact": "self, value_or_pattern, placeholder",
}
SIGNATURES_OF_0_3 = {
    "Sandbox": SIGNATURES["Sandbox"] + ", entry=(), redactions=DEFAULT_REDACTIONS, aliases=None, base=None, "
    "strict=False",
    "Sandbox.git": "self, *args, cwd=None",
    "Sandbox.assert_unchanged": "self, *, ignore=()",
    "Sandbox.assert_transcript": "self, path, *, shell='/bin/sh', indent=2, languages=('console',)",
    "SandboxMixin.assertUnchanged": "self, *, ignore=()",
    "SandboxMixin.assertTranscript": "self, path, *, shell=None, indent=None, languages=None",
    "Process.expect_screen": "self, text_or_pattern_or_predicate, timeout=..., *, styled=False",
    "Process.poll": "self",
    "Process.wait_until": "self, predicate, timeout=...",
}
SIGNATURES_OF_0_4 = {
    "Contains": "*parts",
    "Isolation": SIGNATURES["Isolation"] + ", allow_signals=False",
    "Layout": "files=None, *, modes=None, links=None",
    "Layout.from_build": "function",
    "Sandbox.write": "self, path, content, *, mode=None",
    "Sandbox.run": SIGNATURES["Sandbox.run"] + ", merge_stderr=False, tty=False, size=(80, 24)",
    "Sandbox.spawn": SIGNATURES["Sandbox.spawn"] + ", merge_stderr=False, input=None, size=(80, 24)",
    "Sandbox.assert_unchanged": "self, *, ignore=(), times=False",
    "SandboxMixin.assertUnchanged": "self, *, ignore=(), times=False",
}
CLASS_ATTRIBUTES = {
    "layout": kit.SKYREACH_LAYOUT,
    "init_git": False,
    "keep_on_fail_env": "KEEP_TEST_REPOS",
    "project_root": None,
    "scribe_entry": ("tsx", "cli/skyreach.ts", "scribe"),
    "weave_entry": ("tsx", "cli/skyreach.ts", "weave"),
    "command_entry": (),
    "command_env": {},
    "command_timeout": 60,
    "isolation": kit.Isolation(),
    "redactions": kit.DEFAULT_REDACTIONS,
    "command_aliases": {},
    "repo_base": None,
    "transcript_files": (),
    "strict_sandbox": False,
    "transcript_shell": "/bin/sh",
    "transcript_indent": 2,
    "transcript_languages": ("console",),
}
BASES = {
    "SandboxWarning": (UserWarning,),
    "SandboxTestCase": (kit.SandboxMixin, unittest.TestCase),
    "CommandResult": (subprocess.CompletedProcess,),
    "CommandFailed": (subprocess.CalledProcessError,),
    "CommandTimeout": (subprocess.TimeoutExpired,),
    "OutputLimitExceeded": (subprocess.SubprocessError,),
}
OTHER_NAMES = ["Changes", "DEFAULT_DENY_READ", "DEFAULT_REDACTIONS", "SKYREACH_LAYOUT"]
MEMBERS = {
    "sandbox": "path home tmp project_root env",
    "result": "args returncode exit_code duration stdout stderr stdout_bytes stderr_bytes text",
    "process": "pid stdout stderr",
    "stub": "path calls",
    "changes": "created modified deleted",
    "case": "repo sandbox",
}
FLAGS = {
    "": "--version",
    "list": "--base --json",
    "show": "--base NAME",
    "shell": "--base NAME COMMAND",
    "clean": "--base --dry-run --older-than --force",
    "doctor": "--base",
    "snapshots review": "PATH",
    "snapshots accept": "PATH",
    "snapshots reject": "PATH",
    "snapshots unused": "--help --check",
}
VARIABLES = {
    "KEEP_TEST_REPOS": "1 true yes on 0 false no off",
    "SKYREACH_ISOLATION": "auto required off",
    "SKYREACH_SNAPSHOTS": "new all always no",
}


def described(parameters):
    return [(parameter.name, parameter.kind, parameter.default) for parameter in parameters]


class Released(ScratchCase):
    def test_names(self):
        released = {
            name.partition(".")[0] for name in (*SIGNATURES, *SIGNATURES_OF_0_4, *BASES, *OTHER_NAMES)
        }
        self.assertLessEqual(released, set(kit.__all__))
        self.assertIs(repo_root.get_repo_root, kit.get_repo_root)
        self.assertIs(repo_root.get_repo_path, kit.get_repo_path)

    def test_arguments_and_defaults(self):
        public = {name: getattr(kit, name) for name in kit.__all__}
        for name, text in (*SIGNATURES.items(), *SIGNATURES_OF_0_3.items(), *SIGNATURES_OF_0_4.items()):
            with self.subTest(name):
                released = inspect.signature(eval(f"lambda {text}: None", public)).parameters
                today = inspect.signature(eval(name, public)).parameters.values()
                self.assertCountEqual(
                    described(p for p in today if p.name in released), described(released.values())
                )
                positional = [p.name for p in released.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
                self.assertEqual([p.name for p in today][: len(positional)], positional)
                self.assertEqual([p for p in today if p.name not in released and p.default is p.empty], [])

    def test_class_attributes_and_bases(self):
        for name, default in CLASS_ATTRIBUTES.items():
            self.assertEqual(getattr(kit.SandboxMixin, name), default, name)
        self.assertTrue(kit.Process.styled_screen and kit.CommandResult.styled_text)
        for name, bases in BASES.items():
            self.assertLessEqual(set(bases), set(getattr(kit, name).__mro__), name)

    def test_members_of_what_a_test_is_given(self):
        missing = []

        def test_it(case):
            with case.assertChanges() as changes:
                objects = {"case": case, "sandbox": case.sandbox, "changes": changes}
            objects.update(result=case.run_command(["true"]), process=case.spawn(["cat"]))
            objects.update(stub=case.stub("tool"))
            for kind, names in MEMBERS.items():
                missing.append([name for name in names.split() if not hasattr(objects[kind], name)])

        members = {"project_root": self.project, "test_it": test_it}
        type("Inner", (kit.SandboxTestCase,), members)("test_it").debug()
        self.assertEqual(missing, [[]] * len(MEMBERS))

    def test_values_with_a_meaning_of_their_own(self):
        sandbox = self.sandbox(aliases={"cat": None}, strict=True)
        document = sandbox.write("a.md", "Text\n\n    $ command -v cat || echo absent\n    absent\n")
        sandbox.assert_transcript(document, languages=["indented"])

    def test_commands_and_flags(self):
        for command, flags in FLAGS.items():
            with self.subTest(command), contextlib.redirect_stdout(io.StringIO()) as printed:
                with self.assertRaises(SystemExit) as caught:
                    main([*command.split(), "--help"])
                self.assertEqual(caught.exception.code, 0)
                for flag in flags.split():
                    self.assertIn(flag, printed.getvalue())

    def test_values_of_variables(self):
        for values in itertools.zip_longest(*map(str.split, VARIABLES.values())):
            env = {name: value for name, value in zip(VARIABLES, values, strict=True) if value}
            done = kit_in_this_process("doctor", cwd=self.project, env=env)
            self.assertIn("Settings:", done.stdout, (env, done.stderr))

    def test_values_of_the_echo_variable(self):
        sandbox = self.sandbox()
        for values, is_on in (("1 true yes on", True), ("0 false no off", False)):
            for value in values.split():
                printed = io.StringIO()
                with mock.patch.dict(os.environ, SKYREACH_ECHO=value), contextlib.redirect_stderr(printed):
                    sandbox.run(["echo", "heard"])
                self.assertEqual("heard" in printed.getvalue(), is_on, value)
