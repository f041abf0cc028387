import json
import os
from unittest import mock

from tests.cli.harness import KeptCase, companion, record_of, secret
from tests.support import needs_module, program


def uploaded(sandbox):
    files = [path for path in companion(sandbox.path).rglob("*") if path.is_file()]
    return "\n".join(path.read_text(errors="replace") for path in files)


class Secrets(KeptCase):
    def test_the_inherited_environment_is_not_stored(self):
        os.environ["INHERITED_NAME"] = "inherited-value"
        with self.failing() as sandbox:
            sandbox.stub("tool").on()
            sandbox.run(["tool"], check=True)
        self.assertNotRegex(uploaded(sandbox), "INHERITED_NAME|inherited-value")

    def test_a_computed_override_is_stored_only_if_it_is_a_path_in_the_sandbox(self):
        stored = {"A": "{repo}", "B": "{home}/.config", "GONE": None}
        withheld = {
            "C": secret(22),
            "D": "{repo}/db?pw=" + secret(33),
            "E": "{repo}:/" + secret(44),
            "F": "{repo}" + secret(""),
            "G": "{repo}/x --token " + secret(66),
            "H": "{repo}/x " + secret(77),
        }
        with self.failing(env={**stored, **withheld}) as sandbox:
            sandbox.env["REAL_KEY"] = sandbox.path / "file"
            sandbox.run(["echo", sandbox.path / "file"], env={"ONCE": secret(55)})
        record = record_of(sandbox.path)
        [command] = record["commands"]
        self.assertEqual([record["env"], command["env"]], [{**stored, "REAL_KEY": "{repo}/file"}] * 2)
        self.assertEqual(
            [record["withheld_env"], command["withheld_env"]], [[*withheld], [*withheld, "ONCE"]]
        )
        self.assertEqual(command["args"][1], str(sandbox.path / "file"))
        self.assertNotIn("hunter", uploaded(sandbox))

    def test_a_value_is_hidden_wherever_it_turns_up_but_the_test_sees_it(self):
        for value in map(secret, ("22", "'2\"2\\", "\x1bé", f"-line-1\n{secret('-line-2')}\n")):
            with self.subTest(value):
                with self.failing(env={"API": value}) as sandbox:
                    script = 'printf %s "$API"; sed "s/^/> /" >&2'
                    result = sandbox.run(["sh", "-c", script, value, json.dumps(value)], input=value)
                    self.assertEqual(result.stdout, value)
                self.assertNotIn("hunter", uploaded(sandbox))
                self.assertIn("[stdout]\n[$API]", uploaded(sandbox))
                with self.failing(env={"API": value}, message=f"{value} {value!r} {result}") as sandbox:
                    pass
                self.assertNotIn("hunter", uploaded(sandbox))

    def test_a_value_in_the_working_folder_is_hidden(self):
        with self.failing(env={"API": secret(22)}) as sandbox:
            sandbox.write(f"{secret(22)}/file", "")
            sandbox.run(["sh", "-c", "echo text > other"], cwd=secret(22))
        self.assertNotIn("hunter", uploaded(sandbox))

    def test_an_inherited_value_with_a_telling_name_is_hidden_whenever_it_was_set(self):
        os.environ["DEPLOY_TOKEN"] = secret("-early")
        with self.failing(message=secret("-last")) as sandbox:
            sandbox.run(["echo", secret("-early")], env={"DEPLOY_TOKEN": None})
            os.environ["DB_PASSWORD"] = secret("-later")
            sandbox.run(["sh", "-c", "echo $DB_PASSWORD"])
            os.environ["API_KEY"] = secret("-last")
        self.assertNotIn("hunter", uploaded(sandbox))

    def test_what_is_typed_on_a_terminal_is_not_stored(self):
        script = "stty -echo; echo Password:; read answer"
        with self.failing() as sandbox, sandbox.spawn(["sh", "-c", script], tty=True) as program:
            program.expect("Password:")
            program.send_line(secret(22))
            program.wait()
        self.assertNotIn("hunter", uploaded(sandbox))

    def test_flags_and_the_sandboxs_own_path_stay_readable(self):
        env = {"FLAG": str(True).lower(), "ROOT": str(self.project), "WORD": "$" + "SHORT"}
        env.update(LONG=secret(123), SHORT=secret(1))
        with self.failing(env=env) as sandbox:
            sandbox.run(["echo", "true", sandbox.path, secret(123), secret(1)])
        args = record_of(sandbox.path)["commands"][0]["args"][1:]
        self.assertEqual(args, ["true", str(sandbox.path), "[$LONG]", "[$SHORT]"])

    def test_names_that_sound_like_secrets(self):
        names = (
            *("DB_PASS", "API_KEY_2", "apiKey", "GH_PAT", "MYSQL_PWD", "PGPASSWORD", "SSH_PASSPHRASE"),
            *("KEY_FOR_STRIPE", "BASIC_AUTH", "SENTRY_DSN", "SESSION_COOKIE", "npm_config__authToken"),
            *("DB_PASSCODE", "DB_CREDS", "OPENAIKEY"),
        )
        for name in names:
            with self.subTest(name):
                with mock.patch.dict(os.environ, {name: secret(22)}), self.failing() as sandbox:
                    sandbox.run(["printenv", name], check=True)
                self.assertIn(f"[stdout]\n[${name}]", uploaded(sandbox))
                with self.failing(env={name: secret("-given")[:12]}) as sandbox:
                    sandbox.run(["printenv", name], check=True)
                self.assertNotIn("hunter", uploaded(sandbox))

    def test_names_that_only_look_alike(self):
        os.environ.update(
            dict.fromkeys(
                ("KEYBOARD", "BYPASS_CACHE", "AUTHOR", "MONKEY", "COMPASS", "AUTH_ENV"), "plain-word"
            )
        )
        with self.failing() as sandbox:
            sandbox.run(["echo", "plain-word"])
        self.assertIn("[stdout]\nplain-word", uploaded(sandbox))

    def test_the_secret_part_of_a_url_or_a_command_is_hidden_on_its_own(self):
        os.environ["DATABASE_URL_2"] = f"postgres://me:{secret(11)}@db/notes"
        env = {"HOOK": f"{{repo}}/x --token {secret(22)}", "FEED": f"http://me:{secret(33)}@feeds/"}
        with self.failing(env=env) as sandbox:
            sandbox.run(["echo", secret(11), secret(22), secret(33)])
        self.assertIn("[$DATABASE_URL_2] [$HOOK] [$FEED]", uploaded(sandbox))
        self.assertNotIn("hunter", uploaded(sandbox))

    def test_however_that_part_is_written(self):
        forms = ("x --token '%s'", 'x --token="%s"', "x --token \t%s", "Bearer %s", "http://h/?key=%s&a=b")
        for form in forms:
            with self.subTest(form):
                with self.failing() as sandbox:
                    sandbox.run(["echo", secret(22)])
                    sandbox.run(["true"], env={"OPTIONS": form % secret(22)})
                self.assertNotIn("hunter", uploaded(sandbox))

    def test_a_value_that_is_already_in_the_sandboxs_name_is_hidden_elsewhere(self):
        with self.failing(secret(22)) as sandbox:
            sandbox.run(["sh", "-c", "echo $API; pwd"], env={"API": secret(22)})
        self.assertIn(f"[stdout]\n[$API]\n{sandbox.path}\n", uploaded(sandbox))

    def test_a_known_token_in_the_name_of_a_generated_test(self):
        self.write(
            "test_login.py",
            """
            import os, skyreach_testkit
            class Login(skyreach_testkit.SandboxTestCase):
                vars()["test_" + os.environ["GH_TOKEN"]] = lambda self: self.fail()
            """,
        )
        self.python("-m", "unittest", env={"GH_TOKEN": secret(22)})
        [repo] = self.kept()
        self.assertNotIn("hunter", f"{repo} {record_of(repo)}")

    def test_a_token_that_one_command_prints_and_a_later_one_is_given(self):
        with self.failing() as sandbox:
            token = sandbox.run(["sh", "-c", "echo hun''ter-0123456789-$$$$"]).stdout.strip()
            sandbox.run(["cat", "-", token], input=token, env={"TICKET": None})
            sandbox.run(["true"], env={"TICKET": token})
            self.assertNotIn("hunter", uploaded(sandbox))  # The test may be killed at any time.
            sandbox.run(["echo", "after"])
        self.assertNotIn("hunter", uploaded(sandbox))
        self.assertRegex(uploaded(sandbox), r"(?s)\[stdout\]\n\[\$TICKET\]\n.*\$ true.*\$ echo after")

    def test_a_known_token_in_a_title_or_a_suite(self):
        os.environ["DEPLOY_TOKEN"] = secret(11)
        repo = self.keep(f"log in {secret(11)} {secret(22)}", suite=secret(11), env={"API": secret(22)})
        self.assertNotIn("hunter", str(repo))

    @needs_module("pytest")
    def test_a_known_token_in_a_parameters_id(self):
        self.write(
            "test_login.py",
            """
            import os, pytest
            @pytest.mark.parametrize("token", [os.environ["DEPLOY_TOKEN"]])
            def test(sandbox, token):
                sandbox.run(["false", token], check=True)
            """,
        )
        done = self.python(
            "-m", "pytest", "-p", "skyreach_testkit.pytest_plugin", env={"DEPLOY_TOKEN": secret("ä\\2_test")}
        )
        self.assertEqual(done.returncode, 1, done.stdout)
        [repo] = self.kept()
        self.assertNotIn("hunter", f"{repo} {record_of(repo)}")
        self.assertIn(
            "Rerun the test (replace [$DEPLOY_TOKEN] with its value)",
            self.run_kit("show").stdout,
        )

    @needs_module("pytest")
    def test_a_token_that_a_fixture_has_removed_is_in_no_report_record_or_snapshot(self):
        self.write("token", f"sk_test_{secret(1)}")
        self.write("test_removed.py", program("record/removed.py"))
        options = ("-p", "skyreach_testkit.pytest_plugin", "--junitxml=junit.xml")
        done = self.python("-m", "pytest", *options, env={"GH_TOKEN": f"sk_test_{secret(1)}"})
        self.assertIn("[stdout]\n[$GH_TOKEN]", (self.project / "junit.xml").read_text())
        (self.project / "token").unlink()
        files = [path.read_text(errors="replace") for path in self.project.rglob("*") if path.is_file()]
        self.assertNotIn("hunter", "".join([done.stdout, *files]))

    def test_a_diff_hides_what_a_file_holds(self):
        with self.failing(env={"API": secret(22)}) as sandbox:
            sandbox.run(["sh", "-c", "echo key=$API > settings"])
        self.assertIn("+key=[$API]", uploaded(sandbox))
        self.assertNotIn("hunter", uploaded(sandbox))

    def test_the_token_in_a_url_but_not_the_name_of_a_user(self):
        token = secret(1)[:14]
        for url in (
            f"https://{token}@host/x",
            f"https://{token}:x-oauth-basic@host",
            f"https://{token}:@host",
        ):
            with self.subTest(url):
                self.machine_has(REMOTE=url, DATABASE="postgres://" + "ADMINISTRATOR@db".lower())
                with self.failing() as sandbox:
                    sandbox.run(["echo", token, "ADMINISTRATOR".lower()])
                self.assertIn("[stdout]\n[$REMOTE] administrator\n", uploaded(sandbox))
