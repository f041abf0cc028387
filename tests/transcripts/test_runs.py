"""The shell that runs a transcript, and the tests that ``transcript_files`` makes."""

import os
import re
from unittest import mock

from skyreach_testkit import Isolation, Layout
from tests.support import PYTHON, needs_landlock, needs_module, program

from .support import TranscriptCase, cram, markdown


class Shell(TranscriptCase):
    def test_streams_are_merged_and_stdin_is_empty(self):
        self.passes(
            cram("$ echo 1; echo 2 >&2; echo 3 >/dev/stdout; cat\n1\n2\n3\n$ read x\n[1]\n$ echo $?\n1")
        )

    def test_no_state_of_the_shell_hides_a_later_failure(self):
        for change in [
            *(
                "exec >/dev/null 2>&1",
                "exec >&- 2>&- <&-",
                "exec 3>f 4>f 5>f 6>f 7>f 8>f 9>f",
                "PATH=; IFS=0123",
            ),
            *(
                "echo() { :; }; printf() { :; }",
                "alias echo=: command=: return=: :=false",
                "set -Cuaf -- a b",
            ),
            *("sleep 60 &", "trap : EXIT"),
        ]:
            with self.subTest(change):
                self.passes(cram(f"$ {change}\n$ false\n[1]\n$ true"))
                self.fails(cram(f"$ {change}\n$ false\n$ true"), "+  [1]")

    def test_tracing_shows_only_the_files_commands(self):
        self.passes(cram("$ set -x\n$ echo a\n+ echo a\na\n$ false\n+ false\n[1]"))

    def test_output_is_never_taken_for_a_marker(self):
        self.passes(cram('$ sed -n \'s/.*echo "\\([0-9a-f]*\\) .*/\\1/p\' "$0"\n[0-9a-f]{24} (re)\n$ true'))
        self.fails(cram('$ cat "$0"\n$ true'))

    def test_background_and_exit_trap_output_is_compared(self):
        self.passes(cram("$ mkfifo f; (read x <f; echo late) &\n$ echo >f; wait\nlate"))
        self.fails(cram("$ trap 'echo bye' EXIT\n$ true"), "+  bye")

    def test_a_shell_that_stops_names_the_line_and_nothing_is_written(self):
        for command in [
            *("exit", "exit 3", "exec true", "set -e; false", "set -n", "kill -9 $$", "return", "if true"),
            *("echo 'open", "cat <<END", "true &&", "true \\", "echo )", "command() { :; }"),
        ]:
            with self.subTest(command):
                content = cram(f"$ echo new\n$ {command}\n$ echo closed'\n$ true")
                self.fails(content, "case.t:2: the shell didn't get past this command", mode="always")
                self.assertEqual(self.file.read_text(), content)
        self.fails(cram("$ true\n$ if"), "case.t:2: the shell didn't", mode="always")
        self.fails(cram("$ trap 'exit 1' EXIT"), "ended with status 1")

    def test_limits_name_the_line_and_nothing_is_written(self):
        content = cram("$ echo waiting; sleep 60\n$ true")
        self.fails(content, "case.t:1: timed out after 0.3 s", mode="always", timeout=0.3)
        self.assertEqual(self.file.read_text(), content)
        self.fails(
            cram("$ true\n$ cat /dev/zero"), "case.t:2: the output passed 67,108,864 bytes", mode="always"
        )

    def test_it_is_an_ordinary_command_of_the_sandbox(self):
        sandbox = self.sandbox(
            layout=Layout({"a.txt": "laid out\n"}),
            env={"X": "set", "COVERAGE_*": None},
            entry=["false"],
            aliases={"py": [PYTHON]},
        )
        sandbox.stub("sh").on(exit_code=9)
        sandbox.stub("tool").on(stdout="stubbed\n")
        sandbox.set_clock("2026-07-11T00:00:00Z")
        text = "$ cat a.txt; echo $X; tool\nlaid out\nset\nstubbed\n$ sh\n[9]\n"
        text += "$ py -c 'import time; print(time.time())'\n1783728000.0\n$ find . ~ $TMPDIR/ -name '*.sh'"
        with sandbox.assert_changes(home=True):
            sandbox.assert_transcript(self.put(cram(text)))

    @needs_landlock
    def test_isolation_applies_and_the_files_folder_is_readable(self):
        self.write(self.home / ".config/secret", "hidden")
        text = '$ cd "$TESTDIR"; wc -l <$TESTFILE\n5\n$ (cat ../secret || touch new) 2>/dev/null\n[1]\n$ true'
        self.passes(cram(text), self.home / ".config/cases/a.t")
        self.fails(cram(text), name=self.file, isolation=Isolation(deny_read=[]))

    def test_odd_names_stay_text(self):
        name = "it's $(touch x) {repo}\x1b\n/`a`.t"
        self.passes(cram('$ test -f "$TESTDIR/$TESTFILE"; ls'), name)
        self.fails(cram("$ false"), "{repo}\\x1b\\n/`a`.t:1: ", name)

    def test_a_line_matches_as_printed_or_redacted_with_one_numbering(self):
        first, second = (f"0000000{n}-0000-4000-8000-000000000000" for n in (1, 2))
        text = f"$ pwd; pwd; echo {first}\n[REPO]\n/* (glob)\n{first}\n$ date +%FT%TZ\n[TS]\n"
        self.passes(cram(f"{text}$ echo {second} {first}\n[UUID_2] [UUID]"))
        self.fails(cram(f"{text}$ echo {second}\n[UUID]"), "+  [UUID_2]")
        self.passes(cram("$ seq 3\n<span>\n3"), redactions=[("1\n2", "<span>")])

    def test_mode_all_goes_on_and_fails_at_the_end(self):
        self.enter(mock.patch.dict(os.environ, SKYREACH_SNAPSHOTS="all"))
        reached = []
        with self.failing_sandbox("the output differs") as sandbox:
            sandbox.assert_transcript(self.put(cram("$ echo a")))
            reached.append(True)
        self.assertEqual((reached, self.file.read_text()), ([True], cram("$ echo a")))


SUITE = """
from skyreach_testkit import SandboxTestCase

class Base(SandboxTestCase):
    transcript_files = ["cases/*", "cases/a.t", "../README.md"]
"""


class Classes(TranscriptCase):
    def setUp(self):
        super().setUp()
        for name in ("a.t", "a-b.t", "a_b.t"):
            self.put(cram("$ mkdir only-once"), f"suite/cases/{name}")
        for name in ("suite/cases/a.md", "README.md"):
            self.put("```console\n$ mkdir only-once\n```\n", name)
        self.write("suite/__init__.py", "")
        self.write("suite/cases/folder/data", "")
        self.write("suite/test_it.py", SUITE)

    def verdicts(self, *args):
        done = self.python("-m", "unittest", "-v", *args)
        found = re.findall(r"(?m)^(test_\w+) \(.*?\.([A-Z]\w+).*\) \.\.\. (\w+)", done.stderr)
        return {f"{kind}.{name}": verdict for name, kind, verdict in found}, done.stderr

    def test_each_file_is_a_test_with_its_own_sandbox(self):
        names = ["README_md", "cases_a_b_t", "cases_a_b_t_", "cases_a_md", "cases_a_t"]
        self.assertEqual(self.verdicts()[0], {f"Base.test_{name}": "ok" for name in names})
        self.assertEqual(self.verdicts("-k", "README")[0], {"Base.test_README_md": "ok"})

    @needs_module("pytest")
    def test_under_pytest(self):
        self.put(cram("$ exit 80"), "suite/cases/a-b.t")
        self.put(cram("$ echo a"), "suite/cases/a.t")
        printed = self.python("-m", "pytest", "-q").stdout
        self.assertIn("1 failed, 3 passed, 1 skipped", printed)
        self.assertIn("always python -m pytest suite/test_it.py::Base::test_cases_a_t\n", printed)

    def test_subclasses_inherit_or_replace_the_list(self):
        self.put(cram("$ echo $X\nset"), "own.t")
        source = program("transcripts/inheritance.py")
        self.write("test_more.py", source)
        verdicts, printed = self.verdicts("test_more")
        inherited = [verdicts.pop(name) for name in list(verdicts) if name.startswith("Inherits")]
        self.assertEqual(inherited, ["ok"] * 5)
        own = {"Replaces.test_own_t": "ok", "Replaces.test_own_t_": "ok", "Replaces.test_none_t": "ERROR"}
        self.assertEqual(verdicts, {"Mixes.test_own_t": "FAIL", **own})
        self.assertIn(f"no file matches {self.project}/none/*.t", printed)

    def test_a_lone_string_is_refused(self):
        self.write("suite/test_it.py", SUITE + "class Other(Base): transcript_files = 'cases/a.t'")
        self.assertIn("transcript_files must be a list", self.verdicts()[1])

    def test_a_failure_is_a_diff_that_show_and_the_printed_command_follow_up(self):
        text = '$ echo one 1\none \\d (re)\n$ echo two; echo "$MY_TOKEN" >f\n2\n$ cat f; false\n* (glob)\n[1]'
        self.put("Title\n" + cram(text), "suite/cases/a.t")
        os.environ["MY_TOKEN"] = "hunter2-hunter2"
        passing_on = 'import os\nBase.command_env = {"MY_TOKEN": os.environ["MY_TOKEN"]}\n'
        self.write("suite/test_it.py", SUITE + passing_on)
        printed = self.verdicts("-k", "cases_a_t")[1]
        self.assertIn(
            f"{self.file}:4: the output differs\n--- {self.file}\n+++ actual\n@@ line 2 @@", printed
        )
        self.assertEqual(re.findall(r"(?m)^[-+] .*", printed), ["-  2", "+  two"])
        shown = self.run_kit("show").stdout
        self.assertIn("  $ echo one 1\n  one 1\n  [exit 0]\n\n  $ echo two", shown)
        self.assertIn("  $ cat f; false\n  [$MY_TOKEN]\n  [exit 1]\n", shown)
        [repo] = self.kept()
        for name in ("record.json", "commands.log"):
            self.assertNotIn("hunter2", (repo.parent / f"{repo.name}.kit" / name).read_text())
        [words] = re.findall(r"To update the file, run: SKYREACH_SNAPSHOTS=always python (.*)", printed)
        self.assertEqual(self.python(*words.split(), env={"SKYREACH_SNAPSHOTS": "always"}).returncode, 0)
        self.assertEqual(self.file.read_text(), "Title\n" + cram(text.replace("\n2\n", "\ntwo\n")))

    def test_a_suite_without_transcripts_loads_none_of_this(self):
        code = "import sys, skyreach_testkit as kit\nclass A(kit.SandboxTestCase): pass\nprint(*sys.modules)"
        loaded = self.python("-c", code).stdout
        self.assertIn("skyreach_testkit.runners.case", loaded)
        self.assertNotIn("transcript", loaded)


class Edges(TranscriptCase):
    def test_a_pattern_that_could_match_nothing_is_no_exit_code(self):
        self.fails(cram("$ true\n\\[?.* (re)"))

    def test_a_silent_failure_before_a_comment(self):
        self.fails(markdown("$ false\n\n# next\n$ true"), name="case.md")

    def test_a_relative_path_starts_at_the_running_test_whoever_made_the_sandbox(self):
        with self.assertRaisesRegex(FileNotFoundError, "tests/transcripts/missing.t"):
            self.sandbox().assert_transcript("missing.t")
