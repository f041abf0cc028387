import json
import os
import shutil
from unittest import mock

from skyreach_testkit import Isolation
from tests.cli.harness import CommandCase, companion, record_of, secret
from tests.support import PYTHON, needs_landlock, needs_program

FACTS = 'pwd; echo "$REPO_ROOT $HOME $TMPDIR $TZ $TERM $NO_COLOR $NOTES ${DROP-unset} $SOURCE_DATE_EPOCH"'


class OneCommand(CommandCase):
    def test_it_gets_the_environment_that_the_tests_commands_had(self):
        with self.failing(env={"NOTES": "{repo}/notes", "DROP": None}) as sandbox:
            sandbox.set_clock("2020-01-01T00:00:00Z")
            first = sandbox.run(["sh", "-c", f'echo saved > "$TMPDIR/file"; {FACTS}'])
        script = f'{FACTS}; cat "$TMPDIR/file"'
        again = self.kit("shell", "broken", "--", "sh", "-c", script, env={"DROP": "set", "TZ": "Asia/Tokyo"})
        self.assertEqual(again.stdout, f"{first.stdout}saved\n")
        self.assertEqual(self.left_in_tmp(), set())

    def test_also_what_the_test_set_in_its_own_process_and_an_empty_home(self):
        with mock.patch.dict(os.environ), self.failing(env={"XDG_*": None}) as sandbox:
            os.environ["TZ"] = "EST5"
            sandbox.run(["true"])
        self.assertEqual(self.kit("shell", "--", "sh", "-c", "echo $TZ; ls -A ~").stdout, "EST5\n")

    def test_it_says_what_it_does_not_restore(self):
        with self.failing(env={"API": secret(22), "NOTES": "{repo}"}) as sandbox:
            sandbox.stub("gh")
            sandbox.run(["true"], env={"MODE": str(10**7)})
        result = self.kit("shell", "--", "sh", "-c", 'echo "${API-unset}"')
        self.assertEqual(result.stdout, "unset\n")
        self.assertRegex(result.stderr, r"Not restored: the variables API, MODE; the stubs of gh ")

    def test_a_test_that_ran_nothing_still_has_its_variables(self):
        repo = self.keep(env={"NOTES": "{repo}/notes", "API": secret(22)})
        result = self.kit("shell", "--", "sh", "-c", "echo $NOTES")
        self.assertEqual(result.stdout, f"{repo}/notes\n")
        self.assertIn("the variables API;", result.stderr)

    def test_it_exits_with_the_commands_status(self):
        self.keep()
        self.kit("shell", "--", "sh", "-c", "exit 7", status=7)
        self.kit("shell", "--", "sh", "-c", "kill -TERM $$", status=143)
        self.assertIn("can't find the program 'absent'", self.kit("shell", "--", "absent", status=1).stderr)
        no_interpreter = self.write("tool", "#!/nonexistent/sh")
        self.assertIn("#! line", self.kit("shell", "--", no_interpreter, status=1).stderr)
        self.assertIn("give a command", self.kit("shell", "--", status=2).stderr)

    def test_the_projects_packages_are_found_as_in_the_test(self):
        self.write("src/notes.py", "print('found')")
        self.keep("broken", PYTHON, "-m", "notes", isolation=None)
        self.assertEqual(self.kit("shell", "--", "sh", "-c", '"$0" -m notes', PYTHON).stdout, "found\n")

    @needs_program("git")
    def test_git_does_not_reach_the_enclosing_checkout_even_without_the_barrier(self):
        self.paste("git init -q")
        (self.keep().parent / ".git").unlink()
        self.kit("shell", "--", "git", "status", env={"GIT_DIR": self.project / ".git"}, status=128)

    def test_a_running_test_keeps_its_temp_folder_afterwards(self):
        live = self.sandbox()
        tmp = live.run(["sh", "-c", "echo $TMPDIR"]).stdout.strip()
        self.kit("shell", "--", "true")
        self.assertTrue(os.path.isdir(tmp))


@needs_landlock
class Isolated(CommandCase):
    def can(self, script, **options):
        self.said = self.kit("shell", "--", "sh", "-c", f"({script}) && echo yes; true", **options)
        return self.said.stdout.endswith("yes\n")

    def edit_record(self, repo, **changes):
        record = {key: value for key, value in (record_of(repo) | changes).items() if value is not None}
        (companion(repo) / "record.json").write_text(json.dumps(record))

    def test_a_write_that_the_test_was_refused_is_refused_again_until_the_variable_says_off(self):
        write = f"touch {self.project}/stray"
        self.keep("broken", "sh", "-c", write)
        self.assertFalse(self.can(write))
        self.assertRegex(self.said.stderr, "(?s)Isolated as the test was.*Permission denied")
        self.assertTrue(self.can('touch a ~/b "$TMPDIR/c"'))
        self.assertNotIn("without isolation", self.kit("show").stdout)
        self.assertTrue(self.can(write, env={"SKYREACH_ISOLATION": "off"}))
        self.assertIn("Not isolated", self.said.stderr)

    def test_it_has_the_tests_own_rules(self):
        paths = [self.write(path, "") for path in ("out/a", "gone/a", "private/a", "private/open")]
        policy = Isolation(allow_write=["out", "gone"], deny_read=["private"], allow_read=[paths[3]])
        self.keep("broken", "true", isolation=policy)
        shutil.rmtree(self.project / "gone")
        scripts = (f"touch {self.project}/out/b", f"cat {paths[2]}", f"cat {paths[3]}")
        self.assertEqual(list(map(self.can, scripts)), [True, False, True])

    def test_it_names_each_place_that_a_record_opens(self):
        repo = self.keep("broken", "true")
        self.edit_record(repo, isolation=record_of(repo)["isolation"] | {"allow_write": [str(self.home)]})
        self.assertTrue(self.can(f"touch {self.home}/stray"))
        self.assertIn(f"commands can write to: {self.home}\n", self.said.stderr)

    def test_it_says_so_if_your_token_stands_in_for_the_tests(self):
        with self.failing() as sandbox:
            sandbox.run(["true"], env={"GH_TOKEN": os.urandom(16).hex()})
        self.assertTrue(self.can('test "$GH_TOKEN" = mine', env={"GH_TOKEN": "mine"}))
        self.assertRegex(self.said.stderr, "With your own values.*GH_TOKEN.\nNot restored: stubs")

    def test_a_build_and_a_tool_that_the_test_could_read(self):
        tool = self.write(self.scratch / "tool", "#!/bin/sh\n")
        with self.failing(isolation=Isolation(deny_read=["/"]), base=self.scratch / "base") as sandbox:
            build = sandbox.build_once(lambda box: box.write("a", ""))
            sandbox.run([tool])
        self.assertTrue(self.can(f"{tool} && cat {build}/a", env={"TEST_REPO_BASE": self.scratch / "base"}))

    def test_an_older_or_a_damaged_record_gets_the_default_rules(self):
        repo = self.keep("broken", "true")
        for changes in ({"isolation": None}, {"commands": 1}):
            self.edit_record(repo, **changes)
            self.assertFalse(self.can(f"touch {self.project}/stray"))
            self.assertIn("Isolated with the default rules", self.said.stderr)

    def test_a_test_that_ran_free_gets_a_free_shell(self):
        self.keep("broken", "true", isolation=None)
        self.assertTrue(self.can(f"touch {self.project}/stray"))
        self.assertIn("Not isolated", self.said.stderr)
        self.assertIn("(without isolation)", self.kit("show").stdout)


class Interactive(CommandCase):
    def test_the_users_shell_opens_in_the_repo_survives_ctrl_c_and_holds_off_clean(self):
        repo = self.keep()
        own = self.write("own-shell", "#!/bin/sh\nPS1='own> ' exec sh -i")
        shell = self.spawn("shell", tty=True, env={"SHELL": own})
        for text in (f"In {repo}", "Not restored", "own> "):
            shell.expect(text)
        shell.send_line('echo "at $PWD"')
        shell.expect(f"at {repo}\nown> ")
        self.assertIn("in use", self.kit("clean", "--force").stdout)
        shell.send("\x03")
        shell.expect("own> ")
        shell.send_line("exit 5")
        self.assertEqual(shell.wait().exit_code, 5)
        self.assertEqual((self.kept(), self.left_in_tmp()), ([repo], set()))

    def test_ctrl_c_is_the_commands_to_handle(self):
        self.keep()
        script = "trap 'exit 9' INT; echo ready; while :; do sleep 0.05; done"
        shell = self.spawn("shell", "--", "sh", "-c", script, tty=True)
        shell.expect("ready")
        shell.send("\x03")
        self.assertEqual(shell.wait().exit_code, 9)

    def test_without_the_shell_variable_it_is_sh(self):
        repo = self.keep()
        self.assertEqual(self.kit("shell", input="pwd\n", env={"SHELL": None}).stdout, f"{repo}\n")
