"""``SKYREACH_SNAPSHOTS=always`` rewrites what didn't match, and only that."""

import contextlib
import os
import re
from unittest import mock

from skyreach_testkit import DEFAULT_REDACTIONS, Isolation
from skyreach_testkit.snapshots.redact import Redactor
from skyreach_testkit.text.parsing import decoded
from skyreach_testkit.transcripts.comparison import StepOutput, difference
from skyreach_testkit.transcripts.rewriting import Rewrite, updated
from skyreach_testkit.transcripts.transcript import Transcript
from tests.properties import for_all

from .support import TranscriptCase, cram, markdown, rest

FORMS = {
    "a.t": cram,
    "a.md": markdown,
    "a.rst": lambda text: rest(text) + "\nProse\n",
    "quoted.md": lambda text: "".join(f"> {line}\n" for line in markdown(text).split("\n")),
}
PIECES = [
    *(
        b"\n",
        b"\n",
        b"\n",
        b"\r",
        b" ",
        b"\t",
        b"a",
        b"$ ",
        b"> ",
        b">",
        b"$",
        b"```",
        b"~~~",
        b"...",
        b"[1]",
    ),
    *(
        b" (re)",
        b" (glob)",
        b" (esc)",
        b" (no-eol)",
        b"*",
        b"\\",
        b"\\x41",
        b"\\udc",
        b"\0",
        b"\xff",
        b"\x1b",
    ),
    *("é".encode(), "\xa0".encode(), "\u2028".encode(), b"2026-07-11T00:00:00Z", b".. ", b"<!--"),
]
LINES = ["a", "b", "", "[1]", "> a", "..."]


def outputs(st):
    return st.lists(st.sampled_from(PIECES), max_size=12).map(b"".join) | st.binary(max_size=8)


def output_of(lines):
    return "".join(f"{line}\n" for line in lines).encode()


class Updates(TranscriptCase):
    def test_other_modes_write_nothing(self):
        for mode in ("", "new", "no"):
            self.fails(cram("$ echo a"), mode=mode)
            self.assertEqual(self.file.read_text(), cram("$ echo a"))
            self.assertEqual(list(self.project.glob("case*")), [self.file])

    def test_patterns_that_match_stay_and_new_lines_are_redacted(self):
        command = "$ echo new; seq 2; pwd; echo z; exit_with() { return $1; }; exit_with 2\n"
        self.assertEqual(
            self.update(cram(command + "\\d (re)\ngone\n? (glob)\nold\n\\x7a (esc)\n[1]")),
            cram(command + "new\n\\d (re)\n? (glob)\n[REPO]\n\\x7a (esc)\n[2]"),
        )

    def test_every_other_byte_stays(self):
        before = "\ufeffCafé \r\n\r\n- ```console\r\n  $ seq 2\r\n  1\n  old\r\n\r\n  $ true\r\n  ```\r\nEnd"
        self.assertEqual(self.update(before, "a.md"), before.replace("old", "2"))
        self.assertEqual(self.update("  $ echo a"), "  $ echo a\n  a")

    def test_dots_stay_and_a_wrong_line_beside_them_is_replaced(self):
        command = "$ printf '%s\\n' top } x 'version 2' y } end\n"
        right = markdown(command + "top\n...\nversion 2\n...\n}\nend")
        for old, new in (("\ntop", "\nTOP"), ("\nversion 2", "\nversion 1"), ("\nend", "\nEND")):
            self.assertEqual(self.update(right.replace(old, new), "a.md"), right)

    def test_patterns_stay_in_a_long_output(self):
        patterns = "".join(f"\n{number} (re)" for number in range(1, 3001))
        before = "$ seq 3000\n" + "gone\n" * 200 + patterns[1:]
        self.assertEqual(self.update(cram(before)), cram("$ seq 3000" + patterns))

    def test_each_failing_pattern_is_compiled_once(self):
        patterns = "".join(f"\nline {number} (re)" for number in range(600))  # More than `re` remembers.
        with mock.patch("re.compile", wraps=re.compile) as compiling:
            self.fails(cram("$ seq 50" + patterns))
        tried = [call.args[0] for call in compiling.call_args_list if str(call.args[0]).startswith("b'line")]
        self.assertEqual((len(tried), len(set(tried))), (600, 600))

    def test_output_that_looks_like_a_pattern_does_not_become_one(self):
        for line in (".* (re)", "* (glob)", "\\x61 (esc)", "..."):
            text = self.update(markdown('$ printf "%s\\n" "$X"'), "a.md", env={"X": line})
            self.fails(text, name="a.md", env={"X": "a"})

    def test_only_a_line_that_would_end_its_block_is_escaped(self):
        command = "$ printf '%s\\n' '```sh' '~~~' '````'"
        for fence, written in (
            ("````", "```sh\n~~~\n\\x60``` (esc)"),
            ("```", "\\x60``sh (esc)\n~~~\n\\x60``` (esc)"),
            ("~~~", "```sh\n\\x7e~~ (esc)\n````"),
        ):
            with self.subTest(fence):
                start = f"{fence}console\n{command}\n"
                self.assertEqual(self.update(f"{start}{fence}\n", "a.md"), f"{start}{written}\n{fence}\n")
        self.assertNotIn("(esc)", self.update(rest(command), "a.rst"))

    def test_wrong_lines_between_dots_are_replaced_by_lines_that_follow_each_other(self):
        updated_text = self.update(markdown("$ seq 10 30\n...\n12x\n25x\n..."), "a.md")
        self.assertEqual(updated_text, markdown("$ seq 10 30\n...\n12\n13\n..."))

    def test_the_mode_and_a_link_survive(self):
        real = self.put(cram("$ echo a"), "real.t")
        real.chmod(0o766)
        self.file = self.project / "link.t"
        self.file.symlink_to(real)
        self.addCleanup(os.umask, os.umask(0o077))
        with real.open() as reader:
            self.assertEqual(self.failure("always"), "")
            self.assertEqual(reader.read(), cram("$ echo a"))
        self.assertTrue(self.file.is_symlink())
        self.assertEqual((real.read_text(), real.stat().st_mode & 0o777), (cram("$ echo a\na"), 0o766))

    def test_a_file_that_changed_meanwhile_is_left_alone(self):
        content = cram('$ echo a; echo Edited >>"$TESTDIR/$TESTFILE"')
        writable = Isolation(allow_write=[self.project])
        self.fails(content, "The file changed while it ran", mode="always", isolation=writable)
        self.assertEqual(self.file.read_text(), content + "Edited\n")

    def test_awkward_output_survives_an_update_after_other_output(self):
        for name, form in FORMS.items():
            text = form('$ cat "$TESTDIR/out"; (exit $CODE)\n$ echo end\nend')
            for output, code in ((b"".join(PIECES), "1"), (b"\n".join(PIECES), "0")):
                (self.project / "out").write_bytes(output)
                text = self.update(text, name, env={"CODE": code})
            (self.project / "out").write_bytes(b"other" + output)
            self.fails(text, name=name, env={"CODE": code})


class Properties(TranscriptCase):
    """These give the output straight to the functions that compare and rewrite, so no command runs."""

    def mismatches(self, content, name, runs):
        """Parse the content, and compare each of its commands with a pair of output and exit code."""
        transcript = Transcript(str(self.put(content, name)), 2, ["console"])
        self.assertIsNone(transcript.doubt, content)
        redactor = Redactor(patterns=DEFAULT_REDACTIONS)
        found = [
            difference(transcript, step, StepOutput(output, redactor.replacements(decoded(output))), code)
            for step, (output, code) in zip(transcript.steps, runs, strict=True)
        ]
        return transcript, list(filter(None, found))

    def matches(self, content, name, runs):
        _, mismatches = self.mismatches(content, name, runs)
        return not mismatches

    def rewritten(self, content, name, runs):
        """Update the content, check that it then matches, and return it."""
        transcript, mismatches = self.mismatches(content, name, runs)
        rewrites = list(map(Rewrite, mismatches))
        for rewrite in rewrites:
            self.assertIsNone(rewrite.lost_prose(), content)
        new = updated(transcript, rewrites).decode()
        self.assertTrue(self.matches(new, name, runs), new)
        return new

    @for_all(
        lambda st: [
            st.sampled_from(list(FORMS)),
            st.lists(st.tuples(outputs(st), st.integers(0, 1)), min_size=2, max_size=2),
        ],
        examples=200,
    )
    def test_any_output_survives_an_update_after_any_other(self, name, runs):
        text = FORMS[name]("$ program\n$ echo end\nend")
        end = (b"end\n", 0)
        for output, code in runs:
            text = self.rewritten(text, name, [(output, code), end])
        self.assertFalse(self.matches(text, name, [(b"other" + output, code), end]), text)

    @for_all(
        lambda st: [
            st.lists(st.sampled_from([*LINES[:4], "...", "? (glob)", ".* (re)"]), max_size=6),
            st.lists(st.sampled_from(LINES), max_size=6),
            st.integers(0, 1),
        ],
        examples=200,
    )
    def test_any_patterns_survive_an_update(self, expected, printed, code):
        text = self.rewritten(
            markdown("\n".join(["$ program", *expected])), "a.md", [(output_of(printed), code)]
        )
        self.assertEqual(text.split("\n").count("..."), expected.count("..."))

    @for_all(lambda st: [st.text("ab.", max_size=6), st.text("ab", max_size=6)], examples=200)
    def test_dots_match_as_a_regular_expression_would(self, expected, printed):
        text = markdown("\n".join(["$ program", *(line.replace(".", "...") for line in expected)]))
        self.assertEqual(
            self.matches(text, "a.md", [(output_of(printed), 0)]),
            bool(re.fullmatch(expected.replace(".", ".*"), printed)),
        )


class Prose(TranscriptCase):
    def test_comments_before_a_command_stay(self):
        text = markdown("# First\n$ echo a; false\nold\n\n// Next\n\n# and more\n$ true")
        self.assertEqual(self.update(text, "a.md"), text.replace("old", "a\n[1]"))

    def test_a_comment_that_is_output_is_not_doubled(self):
        text = markdown("$ printf 'a\\n\\n# b\\n'\nold\n\n# b\n\n# Prose\n$ true")
        self.assertEqual(self.update(text, "a.md"), text.replace("old", "a"))

    def test_new_output_does_not_pass_for_prose(self):
        text = self.update(markdown('$ printf "$X"\n$ true'), "a.md", env={"X": "a\\n\\n# b\\n"})
        self.fails(text, name="a.md", env={"X": "a\\n"})

    def test_an_update_that_would_delete_a_comment_or_a_command_is_refused(self):
        for line in ("# Next", "// Next", "(venv) $ false", "  $ false"):
            for name, form in FORMS.items():
                with self.subTest(line, name=name):
                    text = form(f"$ echo a\na\n{line}\n$ true")
                    self.fails(text, "an update would delete it", name, mode="always")
                    self.assertEqual(self.file.read_text(), text)

    def test_output_that_looks_like_a_comment_is_updated(self):
        text = cram("$ echo '# 3 tests'\n# old tests")
        self.assertEqual(self.update(text), text.replace("old", "3"))


class Values(TranscriptCase):
    ONE = "1" * 40
    TWO = "2" * 40
    TIME = "2026-07-11T00:00:00Z"

    def updated_output(self, printed, old, name="a.t"):
        command = '$ printf "$X\\n" "$PWD"'
        text = self.update(FORMS[name]("\n".join([command, *old])), name, env={"X": printed})
        return [line.strip() for line in text.partition(command)[2].strip("`\n").split("\n")]

    def test_a_cram_file_gets_the_literal_and_a_document_the_placeholder(self):
        printed = f"{self.ONE} %s {self.TIME}"
        self.assertEqual(self.updated_output(printed, []), [f"{self.ONE} [REPO] {self.TIME}"])
        self.assertIn("the output differs", self.failure(env={"X": printed.replace(self.ONE, self.TWO)}))
        self.assertEqual(self.updated_output(printed, [], "a.md"), ["[COMMIT] [REPO] [TS]"])
        self.assertIn("a.md. Placeholders written: [COMMIT], [REPO], [TS]\n", self.said.getvalue())

    def test_a_placeholder_that_the_line_had_stays(self):
        for printed, old, new in [
            (f"new {self.ONE} {self.TIME}", ["old [TS]"], [f"new {self.ONE} [TS]"]),
            (f"b {self.ONE} {self.TWO}", [f"a {self.ONE} [COMMIT_2]"], [f"b {self.ONE} [COMMIT_2]"]),
            (f"x {self.ONE}\nat {self.TWO} b", ["at [COMMIT] a"], [f"x {self.ONE}", "at [COMMIT_2] b"]),
        ]:
            self.assertEqual(self.updated_output(printed, old), new)

    def test_the_tests_own_rules_apply(self):
        os.environ["SKYREACH_SNAPSHOTS"] = "always"
        sandbox = self.sandbox()
        sandbox.redact(self.ONE, "[MINE]")
        with contextlib.redirect_stderr(self.said):
            sandbox.assert_transcript(self.put(cram(f"$ echo {self.ONE} {self.TWO}")))
        self.assertTrue(self.file.read_text().endswith(f"\n  [MINE] {self.TWO}\n"))

    def test_a_failure_names_the_placeholder_if_only_the_value_differs(self):
        self.fails(
            cram(f"$ echo {self.ONE} a\n{self.TWO} a"), f"write:\n  {self.project}/case.t:2: [COMMIT] a\n"
        )
        self.put(cram(f"$ echo {self.ONE} a\n{self.TWO} b"))
        self.assertNotIn("[COMMIT]", self.failure())


class Unstable(TranscriptCase):
    def test_a_path_beside_the_temp_folder_gets_its_own_cure(self):
        for path in ('"$CRAMTMP"-b', '"${CRAMTMP}2"', '"$PWD".bak'):
            self.put(f"  $ echo {path}\n")
            failure = self.failure("always")
            self.assertIn("lies beside that folder", failure)
            self.assertNotIn("wrapped", failure)
        self.passes('  $ mkdir "$CRAMTMP"/b\n')

    def test_a_wrapped_path_is_not_written(self):
        self.put(before := "  $ pwd | fold -w 20\n")
        self.assertIn("a piece of the sandbox's path", self.failure("always"))
        self.assertEqual(self.file.read_text(), before)
