"""``SKYREACH_SNAPSHOTS=always`` rewrites what didn't match, and only that."""

import os
import re

from skyreach_testkit import Isolation
from tests.properties import for_all

from .transcripts import TranscriptCase, cram, markdown, rest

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

    def test_output_that_looks_like_a_pattern_does_not_become_one(self):
        for line in (".* (re)", "* (glob)", "\\x61 (esc)", "..."):
            text = self.update(markdown('$ printf "%s\\n" "$X"'), "a.md", env={"X": line})
            self.fails(text, name="a.md", env={"X": "a"})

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

    @for_all(
        lambda st: [
            st.sampled_from(list(FORMS)),
            st.lists(st.tuples(outputs(st), st.integers(0, 1)), min_size=2, max_size=2),
        ],
        examples=100,
    )
    def test_any_output_survives_an_update_after_any_other(self, name, runs):
        text = FORMS[name]('$ cat "$TESTDIR/out"; (exit $CODE)\n$ echo end\nend')
        for output, code in runs:
            (self.project / "out").write_bytes(output)
            text = self.update(text, name, env={"CODE": str(code)})
        (self.project / "out").write_bytes(b"other" + output)
        self.fails(text, name=name, env={"CODE": str(code)})

    @for_all(
        lambda st: [
            st.lists(st.sampled_from([*LINES[:4], "...", "? (glob)", ".* (re)"]), max_size=6),
            st.lists(st.sampled_from(LINES), max_size=6),
            st.integers(0, 1),
        ],
        examples=100,
    )
    def test_any_patterns_survive_an_update(self, expected, printed, code):
        (self.project / "out").write_text("".join(f"{line}\n" for line in printed))
        text = self.update(markdown("\n".join([f'$ cat "$TESTDIR/out"; (exit {code})', *expected])), "a.md")
        self.assertEqual(text.split("\n").count("..."), expected.count("..."))

    @for_all(lambda st: [st.text("ab.", max_size=6), st.text("ab", max_size=6)], examples=100)
    def test_dots_match_as_a_regular_expression_would(self, expected, printed):
        lines = [line.replace(".", "...") for line in expected]
        self.put(markdown("\n".join([f"$ for x in {' '.join(printed)}; do echo $x; done", *lines])), "a.md")
        self.assertEqual(self.failure() == "", bool(re.fullmatch(expected.replace(".", ".*"), printed)))


class Unstable(TranscriptCase):
    def test_a_wrapped_path_is_not_written(self):
        self.put(before := "  $ pwd | fold -w 20\n")
        self.assertIn("a piece of the sandbox's path", self.failure("always"))
        self.assertEqual(self.file.read_text(), before)
