import json
import os

from tests.commands.harness import KeptCase, companion, record_of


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

    def test_an_override_is_stored_only_if_it_is_a_path_in_the_sandbox(self):
        stored = {"A": "{repo}", "B": "{home}/.config", "GONE": None}
        withheld = {
            "C": "hunter22",
            "D": "{repo}/db?pw=hunter33",
            "E": "{repo}:/hunter44",
            "F": "{repo}hunter",
        }
        with self.failing(env={**stored, **withheld}) as sandbox:
            sandbox.env["REAL_KEY"] = sandbox.path / "file"
            sandbox.run(["echo", sandbox.path / "file"], env={"ONCE": "hunter55"})
        record = record_of(sandbox.path)
        [command] = record["commands"]
        self.assertEqual([record["env"], command["env"]], [{**stored, "REAL_KEY": "{repo}/file"}] * 2)
        self.assertEqual(
            [record["withheld_env"], command["withheld_env"]], [[*withheld], [*withheld, "ONCE"]]
        )
        self.assertEqual(command["args"][1], str(sandbox.path / "file"))
        self.assertNotIn("hunter", uploaded(sandbox))

    def test_a_value_is_hidden_wherever_it_turns_up_but_the_test_sees_it(self):
        for value in ("hunter22", "hunter'2\"2\\", "hunter\x1bé", "hunter-line-1\nhunter-line-2\n"):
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
        with self.failing(env={"API": "hunter22"}) as sandbox:
            sandbox.write("hunter22/file", "")
            sandbox.run(["true"], cwd="hunter22")
        self.assertNotIn("hunter", uploaded(sandbox))

    def test_an_inherited_value_with_a_telling_name_is_hidden_whenever_it_was_set(self):
        os.environ["DEPLOY_TOKEN"] = "hunter-early"
        with self.failing(message="hunter-last") as sandbox:
            sandbox.run(["echo", "hunter-early"], env={"DEPLOY_TOKEN": None})
            os.environ["DB_PASSWORD"] = "hunter-later"
            sandbox.run(["sh", "-c", "echo $DB_PASSWORD"])
            os.environ["API_KEY"] = "hunter-last"
        self.assertNotIn("hunter", uploaded(sandbox))

    def test_what_is_typed_on_a_terminal_is_not_stored(self):
        script = "stty -echo; echo Password:; read answer"
        with self.failing() as sandbox, sandbox.spawn(["sh", "-c", script], tty=True) as program:
            program.expect("Password:")
            program.send_line("hunter22")
            program.wait()
        self.assertNotIn("hunter", uploaded(sandbox))

    def test_flags_and_the_sandboxs_own_path_stay_readable(self):
        env = {"FLAG": "true", "ROOT": "{project}", "LONG": "abcdefgh", "SHORT": "abcdef", "WORD": "$SHORT"}
        with self.failing(env=env) as sandbox:
            sandbox.run(["echo", "true", sandbox.path, "abcdefgh", "abcdef"])
        args = record_of(sandbox.path)["commands"][0]["args"][1:]
        self.assertEqual(args, ["true", str(sandbox.path), "[$LONG]", "[$SHORT]"])
