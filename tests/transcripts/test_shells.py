"""The settings that real cram suites need, and what they write that cram and prysk accept."""

import shutil

from tests.snapshots.cases import SnapshotCase
from tests.support import needs_module, needs_program

from .support import TranscriptCase, cram, markdown

UNDER_BASH = {
    "$ alias hi='echo hi'\n$ hi\n*/bash: line 4: hi: command not found (glob)\n[127]": True,
    "$ shopt -s expand_aliases\n$ alias hi='echo hi'\n$ hi\nhi": True,
    "$ echo 'set -o pipefail; a=(x y)' >f\n$ source ./f\n$ false | true\n[1]\n$ echo ${a[1]}\ny": True,
    "$ set -o pipefail\n$ false | true": False,
    "$ set -eu\n$ false && true\n[1]\n$ ! true\n[1]\n$ echo on\non": True,
    "$ set -e\n$ false\n[1]\n$ echo on\non": False,
    "$ set -x; echo a; set +x\n+ echo a\na\n+ set +x\n$ (set -x; false)\n+ false\n[1]": True,
    "$ trap 'echo trapped' ERR\n$ false\ntrapped\n[1]\n$ true": True,
    '$ test "$TESTSHELL" = "$BASH" && "$TESTSHELL" -c \'echo {1..2}\'\n1 2': True,
}


@needs_program("bash")
class Bash(TranscriptCase):
    def test_verdicts(self):
        for text, passes in UNDER_BASH.items():
            with self.subTest(text):
                self.put(cram(text))
                failure = self.failure(shell="bash")
                self.assertEqual(failure == "", passes, failure)

    @needs_module("prysk")
    def test_prysk_gives_the_same_verdicts(self):
        files = [self.put(cram(text), f"{number}.t") for number, text in enumerate(UNDER_BASH)]
        said = self.python("-m", "prysk", "-vq", "--color=never", f"--shell={shutil.which('bash')}", *files)
        for file, passes in zip(files, UNDER_BASH.values(), strict=True):
            self.assertIn(f"{file.name}: {'passed' if passes else 'failed'}", said.stdout)

    def test_tracing_shows_only_the_files_commands_wherever_it_is_sent(self):
        for start in ("set -x", "BASH_XTRACEFD=1; set -x"):
            self.passes(cram(f"$ {start}\n$ echo a\n+ echo a\na\n$ false\n+ false\n[1]"), shell="bash")

    def test_a_relative_path_is_found_in_the_project_and_testshell_is_absolute(self):
        shell = self.project / "tools/bash"
        shell.parent.mkdir()
        shell.symlink_to(shutil.which("bash"))
        self.passes(cram(f"$ cd /; echo $TESTSHELL\n{shell}"), shell="tools/bash")

    @needs_program("dash")
    def test_a_feature_of_bash_under_sh_names_the_setting(self):
        advice = 'set transcript_shell = "bash"'
        for command in ("source f", "[[ a ]]", "a=(1)", "cat <<<a", "echo ${PWD:1}", "echo {1..2}"):
            self.fails(cram(f"$ {command}"), advice, shell="dash")
        for command, shell in (("echo '{1..2}'", "dash"), ("echo {1..2}", "bash")):
            self.put(cram(f"$ {command}"))
            self.assertNotIn(advice, self.failure(shell=shell))
        self.update(cram("$ source f"), shell="dash")
        self.assertIn(advice, self.said.getvalue())


class Settings(TranscriptCase):
    def test_the_indent(self):
        text = "Text\n  more text\n\n    $ echo a; echo\n    old\n"
        self.assertEqual(self.update(text, indent=4), text.replace("old", "a\n    "))
        self.fails("    $ true\n", "set transcript_indent (or indent=) to 4")
        self.fails("  $ true\n", "after 4 spaces", indent=4)

    def test_the_languages(self):
        text = "```Shell-Session\n$ echo a\na\n```\n```\n$ echo b\nb\n```\n"
        self.passes(text, "a.md", languages=iter(["shell-SESSION", ""]))
        self.fails(text.replace("echo b", "echo c"), name="a.md", languages=["shell-session", ""])
        self.fails("Run::\n\n   $ false\n", name="a.rst", languages=[""])
        self.fails(markdown("$ true"), "in a sh or bash block", "a.md", languages=["sh", "bash"])

    def test_a_bad_value_is_named(self):
        self.put(cram("$ true"))
        sandbox = self.sandbox()
        for keyword, values in {
            "shell": ["", None, ["bash"], "no-such-shell", "bash -e", self.file],
            "indent": [0, -2, 10**12, "  ", 2.0, True],
            "languages": ["console", [], [1], ["console, sh"], None],
        }.items():
            for value in values:
                with (
                    self.subTest(keyword, value=value),
                    self.assertRaisesRegex((TypeError, ValueError, OSError), f"transcript_{keyword}"),
                ):
                    sandbox.assert_transcript(self.file, **{keyword: value})

    def test_an_empty_shell_is_named(self):
        self.fails(cram("$ true"), "transcript_shell (or shell=) is empty", shell="")

    def test_a_missing_alias_is_not_blamed_on_the_shell(self):
        with self.assertRaisesRegex(FileNotFoundError, "can't find the program 'no-such-program'"):
            self.sandbox(aliases={"a": ["no-such-program"]}).assert_transcript(self.put(cram("$ true")))


@needs_program("bash")
class Attributes(SnapshotCase):
    def test_a_class_sets_all_three(self):
        self.write("a.t", "Text\n    $ [[ -n $BASH ]]\n")
        self.write("a.md", "```sh\n$ [[ -n $BASH ]]\n```\n")
        settings = {"transcript_shell": "bash", "transcript_indent": 4, "transcript_languages": ["sh"]}
        kind = self.define(transcript_files=["a.*"], **settings)
        self.assertEqual([self.outcome(kind(name), "no") for name in ("test_a_t", "test_a_md")], ["", ""])


class AsInCram(TranscriptCase):
    def test_tmpdir_stands_for_the_resolved_path_too(self):
        self.passes(cram('$ cd "$TMPDIR"; echo "$(pwd -P)/a $TMPDIR/b"\n$TMPDIR/a $TMPDIR/b'))
        self.fails(cram("$ pwd -P\n$TMPDIR"))

    def test_an_escaped_pattern_matches_utf8(self):
        command = "$ printf 'café 12\\n'\n"
        for line in (
            "caf\\xc3\\xa9 * (esc) (glob)",
            "caf\\\\xc3\\\\xa9 \\d+ \\(esc\\) (re)",
            "café * (glob)",
        ):
            self.passes(cram(command + line))
        for line in ("caf\\xc3\\xa8 * (esc) (glob)", "*xc3* (glob)"):
            self.fails(cram(command + line))
        self.fails(cram("$ echo plain\n* (esc) (glob)"))

    def test_the_documented_environment_is_crams(self):
        env = {"LANG": "C", "LC_ALL": "C", "LANGUAGE": "C", "TZ": "GMT", "COLUMNS": "80"}
        text = "$ echo $LANG $LC_ALL $LANGUAGE $TZ $COLUMNS; printf é | wc -m | tr -d ' '\nC C C GMT 80\n2"
        self.passes(cram(text), env=env)
