"""A test's own ``HOME`` reaches its commands, and no test checks one home while its commands use another."""

import os
from unittest import mock

from skyreach_testkit import Layout
from tests.support import ScratchCase, needs_module, needs_program, program, sandbox_warnings, sh


class WhereATestBegins(ScratchCase):
    @needs_module("pytest")
    @needs_program("git")
    def test_fixtures_of_each_scope_and_order(self):
        self.write("test_it.py", program("environment/moved_home.py"))
        done = self.python("-m", "pytest", "-p", "skyreach_testkit.pytest_plugin")
        self.assertIn(" 13 passed", done.stdout, done.stdout)

    def test_set_up_and_the_kit_deletes_only_its_own(self):
        self.write("test_it.py", program("environment/moved_in_set_up.py"))
        done = self.python("-m", "unittest")
        self.assertRegex(done.stderr, r"Ran 1 test.*\n\nOK")
        self.assertEqual(len(list(self.tmp.glob("*/.apprc"))), 1)

    @needs_program("git")
    def test_set_up_may_move_them_after_the_opening_too(self):
        self.write("test_it.py", program("environment/moved_late.py"))
        self.assertRegex(self.python("-m", "unittest").stderr, r"Ran 4 tests.*\n\nOK")


class Following(ScratchCase):
    def setUp(self):
        super().setUp()
        self.other = self.scratch / "other"
        self.other.mkdir()

    def test_inside_the_sandbox_everything_follows_and_no_file_has_two_names(self):
        for template, name in (
            ("{repo}", "a.json"),
            ("{repo}/me", "me/a.json"),
            ("{home}/me", "~/me/a.json"),
        ):
            with self.subTest(template):
                box = self.sandbox(env={"HOME": template})
                self.assertEqual(box.write("~/a.json", "1"), box.home / "a.json")
                self.assertEqual(sh(box, "cat a.json ~/a.json", cwd="~").stdout, "11")
                with box.assert_changes(modified=["~/*.json"], home=True):
                    sh(box, "echo 2 > ~/a.json")
                self.assertEqual(box.read_json("~/a.json"), 2)
                with self.assertRaisesRegex(AssertionError, f"deleted {name}\n"), box.assert_unchanged():
                    sh(box, "rm ~/a.json")

    @needs_program("git")
    def test_outside_it_both_homes_are_watched_and_the_kit_writes_nothing(self):
        box = self.sandbox(isolation=None, env={"HOME": self.other, "PRIVATE": "{home}"})
        sh(box, "git init ~/r; git -C ~/r commit --allow-empty -m x", check=True)
        for script, words in (
            ("git -C ~/r tag v1", "in ~/r/.git/: new tag"),
            ("touch $PRIVATE/a", "kit/home/a"),
        ):
            with self.assertRaisesRegex(AssertionError, words), box.assert_unchanged():
                sh(box, script)
        for use in (lambda: box.write("~/a", ""), lambda: box.run(["true"], cwd="~")):
            self.assertRaisesRegex(ValueError, "has moved HOME.*command_env", use)

    def test_a_home_that_the_block_does_not_watch_is_an_error_unless_it_is_ignored(self):
        box = self.sandbox()
        for block in (box.assert_unchanged, lambda **options: box.assert_changes(home=True, **options)):
            with self.assertRaisesRegex(ValueError, r"had HOME=.*other.*ignore=\['~/'\]"), block():
                box.run(["true"], env={"HOME": self.other})
            with block(ignore=["~/"]), mock.patch.dict(os.environ, HOME=str(self.other)):
                box.run(["true"])
            with block():
                for home in (None, "/nonexistent", "{repo}"):
                    box.run(["true"], env={"HOME": home})

    def test_the_real_home_is_never_handed_out(self):
        for home in (self.home, self.tmp, self.scratch, "/"):
            box = self.sandbox(env={"HOME": home})
            self.assertRaisesRegex(ValueError, "holds your own files", getattr, box, "home")
            with self.assertRaisesRegex(ValueError, "had HOME="), box.assert_unchanged():
                box.run(["true"])
            with box.assert_changes(created=["a"]):
                box.run(["touch", "a"])

    def test_a_layout_that_commands_do_not_see_gets_a_warning(self):
        layout = Layout({"~/.apprc": ""})
        with sandbox_warnings() as found:
            self.sandbox(layout=layout).run(["true"], env={"HOME": "{repo}"})
            self.sandbox(layout=layout, env={"HOME": "{home}"}).run(["true"])
            self.sandbox(layout=layout, env={"HOME": "{repo}"}).run(["true"])
        self.assertEqual(["commands don't see them" in str(each.message) for each in found], [True])
