import os
import shutil

from skyreach_testkit import Layout
from tests.cli.harness import CommandCase, companion, rerun_lines, secret
from tests.support import PYTHON, needs_landlock, needs_module, program

SUITE = program("cli/notes.py")


class Listing(CommandCase):
    def test_newest_first_with_name_test_outcome_age_and_size(self):
        self.write("test_notes.py", SUITE)
        self.kit("-m", "unittest", program=[PYTHON], status=1)
        [failed], live = self.kept(), self.sandbox("live").path
        old = self.plant("old", 3.5 * 86400)
        (old / "file").write_bytes(bytes(12_345))
        (old / "link").symlink_to("/")
        rows = [line.split() for line in self.kit("list").stdout.splitlines()]
        self.assertEqual(rows[0], ["NAME", "TEST", "OUTCOME", "AGE", "SIZE"])
        self.assertEqual(rows[1][:3], [f"suite/{live.name}", "?", "running"])
        self.assertEqual(rows[2][:3], [f"notes/{failed.name}", "test_notes.Notes.test_add", "failed"])
        self.assertEqual(rows[3][:6], [f"suite/{old.name}", "?", "killed", "3d", "12", "kB"])

        items = self.kit("list", "--json").json()
        self.assertEqual([item["path"] for item in items], [str(live), str(failed), str(old)])
        self.assertEqual(items[2]["size_bytes"], 12_346)
        self.assertAlmostEqual(items[2]["age_seconds"], 3.5 * 86400, delta=600)
        self.assertEqual(
            [items[1][key] for key in ("name", "test", "outcome", "problem")], [*rows[2][:3], None]
        )

    def test_nothing_kept(self):
        self.assertEqual(self.kit("list").stdout, f"No kept sandboxes in {self.base}\n")
        self.assertEqual(self.kit("list", "--json").json(), [])
        self.assertIn(f"no kept sandboxes in {self.base}", self.kit("show", status=1).stderr)

    def test_a_damaged_or_newer_record_says_so_and_stops_nothing(self):
        whole = (companion(self.keep("whole", "true")) / "record.json").read_bytes()
        damaged = [
            *(b"", b"[]", b"\xff\x00", b"[" * 100_000, whole[:-20], b'{"format": "1"}'),
            whole.replace(b'"commands": [', b'"commands": [7,'),
            whole.replace(b'"env": {}', b'"env": {"A": 1}'),
        ]
        for index, text in enumerate([*damaged, b'{"format": 2}']):
            repo = self.keep(f"bad{index}", "echo", "evidence")
            (companion(repo) / "record.json").write_bytes(text)
        listed = self.kit("list").stdout.splitlines()[1:]
        self.assertIn("has the newer format 2; upgrade", listed[0])
        self.assertEqual(["record.json is damaged" in line for line in listed[1:-1]], [True] * len(damaged))
        self.assertRegex(listed[-1], "whole.* failed ")
        for name in ("bad0", "bad8"):
            self.assertRegex(self.kit("show", name).stdout, r"(?s)Record:  record.json .*\$ echo evidence")
            self.assertIn("record.json", self.kit("shell", name, "--", "true").stderr)


class Showing(CommandCase):
    def test_the_failure_the_transcript_and_the_changed_files(self):
        layout = Layout(dict.fromkeys(("same", "edited", "gone", "mode"), "old"))
        with self.failing(message="wrong total", layout=layout) as sandbox:
            sandbox.run(["sh", "-c", "printf new > edited; rm gone; chmod +x mode; : > 'a\nb'; echo oh >&2"])
        shown = self.kit("show").stdout
        self.assertIn(f"Sandbox: {sandbox.path}\n", shown)
        self.assertRegex(shown, r"(?s)Failure:\n.*AssertionError: wrong total\n\nCommands:\n  \$ sh -c")
        self.assertIn("  [stderr]\n  oh\n  [exit 0 after", shown)
        self.assertIn(
            "layout:\n  created  a\\nb\n  modified edited\n"
            "  modified mode (mode 644 -> 755)\n  deleted  gone\n",
            shown,
        )

    @needs_landlock
    def test_a_write_that_isolation_refused_is_explained(self):
        self.keep("broken", "touch", self.project / "stray")
        self.assertIn("\nIsolation:\n  A command reported a permission error", self.kit("show").stdout)

    def test_control_characters_are_escaped(self):
        nasty = "\x1b[2J\x07\r\x9b\u202e"
        with self.failing(message=nasty) as sandbox:
            sandbox.write(nasty, "")
            sandbox.run(["sh", "-c", 'cat; echo "$0"', nasty], input=nasty)
        shown = self.kit("show").stdout
        self.assertEqual(set(shown) & set("\x1b\x07\r\x9b\u202e"), set())
        self.assertIn("[stdout]\n  \\x1b[2J\\x07\\r\\x9b\\u202e", shown)

    def test_choosing_by_name_prefix_or_path(self):
        apple, apricot, newest = self.keep("apple"), self.keep("apricot", suite="other"), self.keep("pear")
        (apple / "data").mkdir()
        for args, at, wanted in (
            ([], None, newest),
            ([], apple / "data", newest),
            ([apple.name], None, apple),
            (["apr"], None, apricot),
            (["suite/ap"], None, apple),
            ([f"{apple}/"], self.home, apple),
            ([companion(apricot).relative_to(self.project) / "record.json"], None, apricot),
            (["."], apple / "data", apple),
        ):
            with self.subTest(args):
                self.assertIn(f"Sandbox: {wanted}\n", self.kit("show", *args, at=at).stdout)
        several = self.kit("show", "ap", status=1).stderr
        self.assertIn(f"\n  other/{apricot.name}\n  suite/{apple.name}\n", several)
        for name in ("plum", "/"):
            self.assertIn(f"is named '{name}'", self.kit("show", name, status=1).stderr)


class Pasting(CommandCase):
    def rerun_test_after(self, *args):
        self.kit(*args, program=[PYTHON], status=1)
        line = rerun_lines(self.kit("show", at=self.project / "my tests").stdout)[0]
        result = self.paste(line, at=self.home, status=1)
        self.assertIn("no room", result.stdout + result.stderr)
        return result.stdout + result.stderr

    def test_the_line_reruns_just_that_test_from_any_folder(self):
        self.write("my tests/test_notes.py", SUITE)
        for args in (["-m", "unittest", "discover", "-s", "my tests"], ["my tests/test_notes.py"]):
            with self.subTest(args):
                self.assertIn("Ran 1 test", self.rerun_test_after(*args))

    @needs_module("pytest")
    def test_a_test_that_pytest_ran_is_rerun_with_pytest(self):
        self.write("my tests/test_notes.py", SUITE)
        self.assertIn("1 failed in", self.rerun_test_after("-m", "pytest"))

    def test_the_last_command_gets_the_same_arguments_input_and_folder(self):
        odd = ["", "it's", '"$HOME" `id` \\ * ~ !', "a\nb\n", "\x1b[0m\t\r", "é\udcff", "--", "%s"]
        for stdin in (b"-one\n\n%d \\n\n", b"no newline \xff\x01", None):
            with self.subTest(stdin):
                with self.failing(layout=Layout({"-a b/": None})) as sandbox:
                    sandbox.run(["false"])
                    script = 'pwd; printf "<%s>" "$@"; cat; exit 3'
                    first = sandbox.run(["sh", "-c", script, "sh", *odd], input=stdin, cwd="-a b")
                line = rerun_lines(self.kit("show").stdout)[-1]
                again = self.paste(line, at=self.home, input="typed later", status=3)
                self.assertEqual(again.stdout_bytes, first.stdout_bytes)

    def test_it_says_what_the_line_lacks(self):
        with self.failing(env={"API": secret(22)}) as sandbox:
            sandbox.run(["echo", f"--key={secret(22)}"], input="x" * 10_000)
        shown = self.kit("show").stdout
        self.assertIn(
            "(export API first; replace [$API] with its value; its 10,000 bytes of input can't be repeated",
            shown,
        )
        self.assertEqual(self.paste(rerun_lines(shown)[-1]).stdout, "--key=[$API]\n")

    def test_a_base_copied_without_hidden_files_or_empty_folders_lists_shows_and_reruns(self):
        with self.failing(layout=Layout({"note": "kept\n"})) as sandbox:
            sandbox.run(["cat", sandbox.path / "note"])
        copy = self.scratch / "an artifact"
        shutil.copytree(self.base, copy, ignore=shutil.ignore_patterns(".*", "home", "tmp"))
        shutil.rmtree(self.base)
        [repo] = self.kept(copy)
        self.assertEqual(
            [item["path"] for item in self.kit("list", "--json", "--base", copy).json()], [str(repo)]
        )
        shown = self.kit("show", "--base", copy).stdout
        self.assertIn("differ from the layout:\n  none\n", shown)
        self.assertEqual(self.paste(rerun_lines(shown)[-1]).stdout, "kept\n")
        self.assertFalse(os.path.exists(self.base))


class Modes(CommandCase):
    def test_a_changed_mode_is_a_modification(self):
        layout = Layout({"key": "", "same": ""}, modes={"key": 0o600, "same": 0o640})
        with self.failing(layout=layout) as sandbox:
            sandbox.write("~/token", "", mode=0o400)
            sandbox.run(["chmod", "666", "key", sandbox.home / "token"], check=True)
        shown = self.kit("show").stdout
        self.assertIn("  modified key (mode 600 -> 666)\n  modified ~/token (mode 400 -> 666)\n\n", shown)
