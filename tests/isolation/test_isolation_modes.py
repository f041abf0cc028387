import dataclasses
import errno
import io
import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

from skyreach_testkit import Isolation
from skyreach_testkit.isolation import landlock
from skyreach_testkit.isolation import policy as isolation
from tests.process.running import IsolationCase
from tests.support import needs_landlock, sh, skip_unless


class ModeCase(IsolationCase):
    def setUp(self):
        super().setUp()
        self.said = self.enter(mock.patch.object(sys, "__stderr__", io.StringIO()))
        self.enter(mock.patch.object(isolation, "_announced", set()))

    def kernel(self, abi):
        self.said.truncate(self.said.seek(0))
        return mock.patch.object(landlock, "probe", return_value=(abi, "" if abi else "no Landlock here"))

    def is_enforced(self, policy):
        with self.new_sandbox(isolation=policy) as sandbox:
            return sh(sandbox, 'echo x > "$1"', self.project / "stray").exit_code != 0


class Policies(ModeCase):
    def test_a_policy_is_an_immutable_value(self):
        policy = Isolation(allow_write=iter([Path("build")]))
        self.assertEqual({policy}, {Isolation(allow_write=["build"])})
        with self.assertRaises(dataclasses.FrozenInstanceError):
            policy.allow_tcp = False

    def test_mistakes_are_explained(self):
        for name in ("allow_write", "deny_read", "allow_read"):
            with self.subTest(name), self.assertRaisesRegex(TypeError, f"{name} must be a list"):
                Isolation(**{name: "/data"})
        for wrong in (False, True, Isolation):
            with self.subTest(wrong), self.assertRaisesRegex(TypeError, "None to turn it off"):
                self.sandbox(isolation=wrong)
        os.environ["SKYREACH_ISOLATION"] = "strict"
        with self.assertRaisesRegex(ValueError, "SKYREACH_ISOLATION.*auto"):
            self.sandbox()

    @needs_landlock
    def test_the_variable_does_not_affect_none_or_required(self):
        for mode, default in {"": True, "auto": True, "required": True, " OFF ": False}.items():
            with self.subTest(mode):
                os.environ["SKYREACH_ISOLATION"] = mode
                enforced = list(map(self.is_enforced, (Isolation(), None, Isolation(required=True))))
                self.assertEqual(enforced, [default, False, True])
        self.assertEqual(self.said.getvalue(), "")


class WhatTheKernelCannotEnforce(ModeCase):
    SHORTFALLS = [
        (0, {}, "without isolation (no Landlock here)"),
        (1, {}, "without isolation (Landlock ABI 1"),
        (2, {}, "truncating a file is not stopped"),
        (3, {"allow_tcp": False}, "allow_tcp=False is not enforced"),
    ]

    @needs_landlock
    def test_auto_says_so_once_and_enforces_the_rest(self):
        for abi, policy, reason in self.SHORTFALLS:
            with self.subTest(abi=abi), self.kernel(abi):
                self.assertEqual([self.is_enforced(Isolation(**policy)) for _ in range(2)], [abi >= 2] * 2)
                [line] = self.said.getvalue().splitlines()
                self.assertIn(reason, line)

    def test_required_is_an_error_and_leaves_nothing_behind(self):
        for abi, policy, reason in self.SHORTFALLS:
            for mode, required in [("required", False), ("auto", True), ("off", True)]:
                with self.subTest(abi=abi, mode=mode), self.kernel(abi):
                    os.environ["SKYREACH_ISOLATION"] = mode
                    with self.assertRaisesRegex(RuntimeError, "isolation is required") as caught:
                        self.sandbox(isolation=Isolation(required=required, **policy))
                    self.assertIn(reason, str(caught.exception))
        self.assertEqual(self.kept(), [])

    def test_each_missing_part_is_named(self):
        with self.kernel(2):
            self.sandbox(isolation=Isolation(allow_tcp=False))
        self.assertRegex(self.said.getvalue(), "truncating.*\n.*allow_tcp")

    def test_nothing_is_said_when_nothing_is_missed(self):
        for abi, mode, policy in [
            (3, "required", Isolation()),
            (0, "off", Isolation()),
            (0, "required", None),
        ]:
            with self.subTest(abi=abi, mode=mode), self.kernel(abi):
                os.environ["SKYREACH_ISOLATION"] = mode
                self.sandbox(isolation=policy)
                self.assertEqual(self.said.getvalue(), "")

    @needs_landlock
    def test_a_refusal_at_the_last_step_is_treated_alike(self):
        refusal = OSError(errno.E2BIG, "too many layers")
        self.enter(mock.patch.object(landlock.Ruleset, "restrict_this_thread", side_effect=refusal))
        sandbox = self.sandbox(isolation=Isolation(required=True))
        for start in (sandbox.run, sandbox.run, sandbox.spawn):
            with self.assertRaisesRegex(RuntimeError, "isolation is required.*too many layers"):
                start(["touch", "ran"])
        self.assertFalse((sandbox.path / "ran").exists())
        self.assertFalse(self.is_enforced(Isolation()))
        self.assertIn("too many layers", self.said.getvalue())

    def test_the_probe_says_why_there_is_no_landlock(self):
        with mock.patch.object(landlock.conventions, "SYSTEM", "macOS"):
            self.assertEqual(landlock.probe.__wrapped__(), (0, "Landlock exists only on Linux"))
        blocked = mock.patch.object(landlock, "_call", side_effect=OSError(errno.ENOSYS, "not implemented"))
        with mock.patch.object(landlock.conventions, "SYSTEM", "Linux"), blocked:
            self.assertRegex(landlock.probe.__wrapped__()[1], "missing from this kernel.*not implemented")


@needs_landlock
@skip_unless(os.access("/dev/shm", os.W_OK), "/dev/shm")
class FoldersInSharedMemory(ModeCase):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.enter(tempfile.TemporaryDirectory(dir="/dev/shm")))
        (self.project / "link").symlink_to(self.folder)

    def test_auto_says_once_that_other_sandboxes_are_open(self):
        other = self.sandbox(base=self.folder)
        for _ in range(2):
            self.sandbox(base=self.folder).run(["touch", other.path / "stray"], check=True)
        [line] = self.said.getvalue().splitlines()
        self.assertIn("commands can write anywhere in the base, which is under /dev/shm", line)

    def test_required_runs_no_command(self):
        for name, home, settings in [
            ("the base", self.home, {"base": self.folder}),
            ("the base", self.home, {"base": self.project / "link/base"}),
            ("the project", self.home, {"base": self.base, "project_root": self.folder}),
            ("your home", self.folder, {}),
        ]:
            os.environ["HOME"] = str(home)
            with self.subTest(name), self.new_sandbox(isolation=Isolation(required=True), **settings) as box:
                for start in (box.run, box.spawn):
                    with self.assertRaisesRegex(RuntimeError, f"required.* in {name}, .*Move it elsewhere"):
                        start(["touch", "ran"])
                self.assertFalse((box.path / "ran").exists())

    def test_nothing_is_said_if_the_policy_allows_it_or_the_folders_are_elsewhere(self):
        accepting = Isolation(allow_write=["/dev/shm"], required=True)
        self.sandbox(base=self.folder, isolation=accepting).run(["true"], check=True)
        self.sandbox(isolation=Isolation(required=True)).run(["touch", self.folder / "sem"], check=True)
        self.assertEqual(self.said.getvalue(), "")


@needs_landlock
class Advice(ModeCase):
    def test_a_permission_error_brings_what_was_writable_and_how_to_allow_more(self):
        (self.project / "build").mkdir()
        report = self.report_of_failure(
            lambda sandbox: sh(sandbox, 'touch "$1/stray"; exit 0', self.project),
            isolation=Isolation(allow_write=["build"], allow_tcp=False),
        )
        [repo] = self.kept()
        self.assertIn(
            f"only to:\n  {repo}\n  {repo}.kit/home\n  {repo}.kit/tmp\n  {self.project}/build\n", report
        )
        for advice in ("not read: ~/.ssh", "allow_tcp=False", "allow_write=[...]", "SKYREACH_ISOLATION=off"):
            self.assertIn(advice, report)

    def test_there_is_none_without_such_an_error_or_without_isolation(self):
        for text, policy in [("no such file", Isolation()), ("Permission denied", None)]:
            with self.subTest(text):
                report = self.report_of_failure(lambda s, text=text: s.run(["echo", text]), isolation=policy)
                self.assertIn(text, report)
                self.assertNotIn("isolation", report)
