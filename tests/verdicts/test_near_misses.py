"""Relatives of the known mistakes, each of which could pass in silence or lose a line."""

import os
from unittest import mock

from skyreach_testkit import SandboxWarning
from tests.runners.test_case import InnerCase
from tests.support import ScratchCase, needs_module, program, sandbox_warnings
from tests.transcripts.support import TranscriptCase, markdown, rest

SKIPS_A_SUBTEST = program("verdicts/skips_a_subtest.py")


class SkippedSubtests(InnerCase):
    def test_the_rest_of_the_test_is_still_judged(self):
        def body(case):
            with case.subTest():
                case.skipTest("no reason")
            case.assertChanges()

        result = self.run_inner(body)
        [(_, text)] = result.failures
        self.assertIn("assertChanges was never entered", text)
        self.assertEqual(len(result.skipped), 1)

    def test_a_test_that_skips_as_a_whole_is_not(self):
        def body(case):
            case.assertChanges()
            with case.subTest():
                case.skipTest("no reason")
            case.skipTest("no reason")

        self.assertTrue(self.run_inner(body).wasSuccessful())

    @needs_module("pytest")
    def test_with_the_fixture(self):
        self.write("test_inner.py", SKIPS_A_SUBTEST)
        result = self.python("-m", "pytest", "-p", "skyreach_testkit.pytest_plugin", "test_inner.py")
        self.assertIn("ERROR test_inner.py::test_never_enters", result.stdout)
        self.assertIn(" 1 error", result.stdout)


class Predicates(ScratchCase):
    def test_a_method_of_text_or_a_path_that_was_not_called(self):
        sandbox = self.sandbox()
        with self.assertRaisesRegex(TypeError, r"value.isdigit\(\)"):
            sandbox.assert_shape("a\n", lambda text: text.strip().isdigit)
        with self.assertRaisesRegex(TypeError, r"value.exists\(\)"):
            sandbox.spawn(["cat"]).wait_until(lambda: (sandbox.path / "never").exists)
        sandbox.assert_shape("run", lambda name: getattr(sandbox, name, None))


class GitStorage(ScratchCase):
    def test_what_is_no_housekeeping(self):
        sandbox = self.sandbox(init_git=True)
        for script, words in (
            ("touch .git/refs/heads/main.lock", "created .git/refs/heads/main.lock"),
            ("cd .git/objects; mkdir -p info; touch info/alternates", "created .git/objects/info/alternates"),
            ("rm -rf .git/objects/?? .git/objects/pack", "deleted or damaged the git repository"),
        ):
            with self.assertRaisesRegex(AssertionError, words), sandbox.assert_unchanged():
                sandbox.run(["sh", "-c", script], check=True)


class Documents(TranscriptCase):
    def warns(self, content, name, line):
        with self.assertWarnsRegex(SandboxWarning, rf"don't run:\n.*{name}:{line}: "):
            self.passes(content, name)

    def test_a_block_whose_only_command_has_another_prompt(self):
        for prompt in ("me@host:~/src$ ", "(venv) me@host:~$ ", "[me@host src]$ ", "$\t", "$\xa0"):
            self.warns(markdown("$ true") + markdown(f"{prompt}false"), "a.md", 5)

    def test_a_mark_that_is_only_shown_in_a_block_of_code(self):
        for shown in ("Write::", ".. code:: rst"):
            self.warns(f"{rest('$ true')}\n{shown}\n\n   .. skyreach: skip\n\n{rest('$ false')}", "a.rst", 11)

    def test_a_mark_that_follows_text_and_wraps(self):
        text = f"Install it: <!-- skyreach: skip, since\nit needs root -->\n{markdown('$ false')}"
        with sandbox_warnings("error"):
            self.passes(text + markdown("$ true"), "a.md")
        self.fails(text.replace(" -->", ""), name="a.md")

    def test_an_update_deletes_no_prose(self):
        for text, name in (
            (markdown("$ printf '# Title\\nb\\n'\nold\n# About the next one\n$ true"), "a.md"),
            (markdown("$ echo a\nold\nme@host:~$ ls"), "a.md"),
            (rest("$ echo a\na\n\n.. skyreach: skip"), "a.rst"),
        ):
            self.fails(text, "an update would delete it", name, mode="always")
            self.assertEqual(self.file.read_text(), text)
        heading = markdown("$ printf 'b\\n# New\\n'\na\n# Old")
        self.assertIn("\nb\n# New\n", self.update(heading, "a.md"))

    def test_an_update_writes_no_secret_of_which_redaction_hides_only_a_part(self):
        uuid = "3f2b8c1e-9d4a-4b6f-8a2c-1e5d7f9b0c3a"
        self.put(markdown("$ echo $API_KEY"), "a.md")
        with mock.patch.dict(os.environ, API_KEY=f"{uuid}:{'hunter2' * 2}"):
            failure = self.failure("always")
        self.assertIn("the inherited value of API_KEY", failure)
        self.assertNotIn("hunter2", failure + self.file.read_text())
        with mock.patch.dict(os.environ, API_KEY=uuid):
            self.assertIn("\n[UUID]\n", self.update(markdown("$ echo $API_KEY"), "a.md"))
