"""Which commands a file holds, and which lines match."""

from tests.support import needs_module, sandbox_warnings

from .support import TranscriptCase, cram, markdown, rest

PASSING = [
    "$ echo a; echo; echo b >&2\na\n\nb",
    "$ cat <<END\n> one\n> \n> END\none\n",
    "$ false\n[1]\n$ # only a comment\n$ \n$ echo a; (exit 80)\na\n[80]",
    "$ (exit 2)\n\\[[12]\\] (re)\n$ false\n[*] (glob)",
    "$ echo '[0]'; echo '[1]'; echo '[404]'\n[0]\n[1]\n[404]",
    "$ echo abc12\n[a-c]+\\d\\d (re)\n$ echo '+++ (re)'\n+++ (re)",
    "$ printf '%s\\n' 'a*?\\[x]' abc\na\\*\\?\\\\[x] (glob)\n?*c (glob)",
    "$ printf a\na (no-eol)\n$ printf a\na \\(no-eol\\) (re)\n$ printf a\na* (glob)",
    "$ printf 'a\\tb\\na\\tb\\n\\001'\na\tb\na\\tb (esc)\n\\x01 (no-eol) (esc)",
    "$ printf 'a\\rb\\r\\n\\377\\\\\\n'\na\\r (no-eol) (esc)\nb\\r (esc)\n\\xff\\\\ (esc)",
    "$ printf 'é\\né\\n\\302\\240\\342\\200\\213\\n'\né\n\\xc3\\xa9 (esc)\n\\xa0\\u200b (esc)",
    "$ printf 'a\\001\\n'\na\\\\x01 \\(esc\\) (re)",
    "$ mkdir d; cd d; x=1; alias hi='echo hi'; f() { echo $x; }\n$ hi; f; basename $PWD\nhi\n1\nd",
    '$ echo $TESTFILE $TESTSHELL; test -f "$TESTDIR/$TESTFILE" -a -d "$PRYSK_TEMP"\ncase.t /bin/sh',
    "$ echo $TMPDIR/x\n$TMPDIR/x",
    "$ true\n$ no-such-program\n/bin/sh: *4: no-such-program: * (glob)\n[127]",
    "$ set -e\n$ false && true\n[1]\n$ echo ...\n...",
    "$ (echo a) >/dev/null\n$ { echo a; } >/dev/null\n$ echo b >f\n$ (cat) <f\nb",
    "$ echo a\na\n$ exit 0",
]
FAILING = [
    *("$ echo a\nb", "$ echo a", "$ true\na", "$ echo a\na ", "$ echo a; echo\na", "$ printf a\na"),
    *("$ echo a\na (no-eol)", "$ false", "$ true\n[1]", "$ true\n[0]", "$ false\n[2]"),
    *("$ echo ab\na (re)", "$ echo ab\nb (re)", "$ echo 1\n+++ (re)", "$ echo a\n[a] (glob)"),
    *("$ echo ab\n? (glob)", "$ echo a\n\\* (glob)", "$ echo é\n\\xe9 (esc)", "$ echo a\n..."),
    *("$ printf a\n. (re) (no-eol)", "$ exit 3\n$ echo b\nb", "$ exit 3\n[3]", "$ if\n$ echo a\na"),
    "comment\n$ true",
]
# prysk lets these through.
STRICTER = [
    *("$ echo '[1]'\n[1]", "$ false\n* (glob)", "$ echo ab\na|b (re)", "$ exit 0\n$ false", "$ exit 3"),
    *("$ false\n[^ ]+ (re)", "$ set -e; trap 'exit 0' EXIT\n$ false", "$ exec true"),
    *("$ exec >/dev/null\n$ false", "$ if true; then\n$ true\n$ fi", "$ false\n[1]\n$ echo $?\n0"),
]
SKIPPED = ["$ echo a\nb\n$ exit 80\n$ false", "$ exit 80"]


class Cram(TranscriptCase):
    def test_verdicts(self):
        for text in [*PASSING, *FAILING, *STRICTER, *SKIPPED]:
            with self.subTest(text):
                self.put(f"A comment.\n\n{cram(text)}")
                failure = self.failure()
                self.assertEqual(failure == "", text in PASSING, failure)
                self.assertEqual(failure.startswith("SkipTest"), text in SKIPPED, failure)

    @needs_module("prysk")
    def test_prysk_gives_the_same_verdicts(self):
        groups = {"passed": PASSING + STRICTER, "failed": FAILING, "skipped": SKIPPED}
        cases = [(verdict, text) for verdict, texts in groups.items() for text in texts]
        files = [self.put(f"A comment.\n\n{cram(text)}", f"{n}/case.t") for n, (_, text) in enumerate(cases)]
        done = self.python("-m", "prysk", "-vq", "--color=never", *files)
        said = done.stdout.replace(" ", "").split()
        for file, (verdict, text) in zip(files, cases, strict=True):
            self.assertIn(f"{file.parent.name}/case.t:{verdict}", said, text)

    def test_output_after_a_gap_is_refused(self):
        self.fails("  $ echo a; echo; echo b\n  a\n\n  b\n", "case.t:4: this output follows no command")


class Documents(TranscriptCase):
    RUNS = "$ echo ran\nran"

    def assert_runs(self, content, name):
        self.passes(content, name)
        self.fails(content.replace("echo ran", "echo other"), name=name)

    def test_the_rules_of_cram_hold(self):
        for text in [*PASSING, *FAILING, *STRICTER]:
            for form, name in ((markdown, "case.md"), (rest, "case.rst")):
                if not any(part in text for part in ("TESTFILE", "...", "echo a; echo\n")):
                    with self.subTest(text, name=name):
                        self.put(form(text), name)
                        self.assertEqual(self.failure() == "", text in PASSING)

    def test_forms_of_markdown(self):
        for content in [
            "~~~~ Console title=x\n\n$ echo ran\nran\n\n$ true\n~~~~~ \n",
            "1. Do:\n\n   ```console\n   $ echo ran\n   ran\n\n   ```\n",
            "- a\n  - ```console\n    $ echo ran\n    ran\n    ```\n",
            "- a\n\n\t```console\n\t$ echo ran\n\tran\n\t```\n",
            "> ```console\n> $ echo ran; echo; echo b\n> ran\n>\n> b\n> ```\n",
            "````console\n$ echo ran; echo '```'\nran\n```\n````\n",
        ]:
            self.assert_runs(content, "a.md")

    def test_forms_of_restructuredtext(self):
        for content in [
            ".. code-block:: console\n   :caption: A\n      b\n   :name: x\n\n   $ echo ran\n   ran\n",
            ".. sourcecode:: console\n\n\t$ echo ran\n\tran\n",
            "- Do:\n\n  .. code:: console\n\n     $ echo ran\n     ran\n\n  More.\n",
            "#. .. code:: console\n\n      $ echo ran\n      ran\n\n   More.\n",
            ".. note::\n\n   .. code:: console\n\n      $ echo ran\n      ran\n",
        ]:
            self.assert_runs(content, "a.rst")

    def test_other_blocks_prose_and_skipped_blocks_are_left_alone(self):
        self.enter(sandbox_warnings("ignore"))  # It comes for each that isn't marked.
        bad = "$ false"
        for other in [
            *(
                "```sh\n$ false\n```\n",
                "  $ false\n",
                "```console``` is inline\n",
                "```consoles\n$ false\n```\n",
            ),
            *(f"````md\n{markdown(bad)}````\n", f"<!--\n{markdown(bad)}-->\n"),
            f"<!-- skyreach: skip, as it needs the network -->\n\n{markdown(bad)}",
        ]:
            self.assert_runs(other + markdown(self.RUNS), "a.md")
        for other in [
            *(".. code:: sh\n\n   $ false\n", f".. skyreach: skip\n\n{rest(bad)}"),
            *(f"{start}\n\n{cram(rest(bad))}" for start in (".. code:: rst", "Write::", ".. A comment")),
        ]:
            self.assert_runs(f"{other}\n{rest(self.RUNS)}", "a.rst")

    def test_bom_crlf_and_no_final_newline(self):
        for form, name in ((cram, "a.t"), (markdown, "a.md"), (rest, "a.rst")):
            clean = form(self.RUNS)
            for content in ("\ufeff" + clean, clean.replace("\n", "\r\n"), clean[:-1]):
                self.assert_runs(content, name)

    def test_a_file_that_cannot_be_run_is_named(self):
        for content, name, message in [
            ("", "a.t", "a.t has no command"),
            (cram(self.RUNS).encode("utf-16"), "a.t", "a.t has no command"),
            (f"<!-- skyreach: skip -->\n{markdown(self.RUNS)}", "a.md", "a.md has no command"),
            ("Text\r  $ true\r", "a.t", "with LF or CRLF at the ends of lines"),
            ("Text\n", "a.rst", "a.rst has no command"),
            (cram(self.RUNS), "a.txt", "a.txt is not a transcript"),
            ("\n```console\n$ true\n", "a.md", "a.md:2: this block is never closed"),
            (f"```console\n$ true\n\nText\n{markdown(self.RUNS)}", "a.md", "a.md:1: this block is never"),
            (f"{markdown(self.RUNS)}```sh\n{markdown('$ false')}", "a.md", "a.md:5: this block is never"),
            (f"{markdown(self.RUNS)}<!--\n{markdown('$ false')}", "a.md", "a.md:5: this comment is never"),
            (markdown("% false\n$ true"), "a.md", "a.md:2: this output follows no command"),
            (cram("$ echo a\n(a (re)"), "a.t", "a.t:2: correct this (re) line: missing )"),
        ]:
            self.fails(content, message, name, mode="always")
            self.assertEqual(
                self.file.read_bytes(), content if isinstance(content, bytes) else content.encode()
            )

    def test_dots_stand_for_any_lines_but_not_for_an_exit_code(self):
        for lines in ("...", "1 ...", "... 5", "1 2 ... 3 4 5", "... 2 3 ... ... 5 ..."):
            self.passes(markdown("$ seq 5\n" + lines.replace(" ", "\n")), "a.md")
        for lines in ("2 ...", "... 4", "... 3 ... 2 ...", "... 2 4 ...", "1 2 3 ... 3 4 5", "... 5 ... 5"):
            self.fails(markdown("$ seq 5\n" + lines.replace(" ", "\n")), name="a.md")
        self.fails(markdown("$ seq 5; false\n..."), "+[1]", "a.md")
        self.passes(markdown("$ seq 5; false\n...\n[1]"), "a.md")

    def test_blank_lines_may_be_spacing_or_output(self):
        self.passes(markdown("$ echo a\na\n\n$ echo a; echo\na\n\n$ false\n[1]\n"), "a.md")
        self.fails(markdown("$ echo a; echo\na\n$ true"), name="a.md")

    def test_many_wildcards_end_and_a_hopeless_search_is_refused(self):
        self.fails(markdown("$ yes | head -n 3000\n" + "...\ny\n" * 200 + "...\nn"), name="a.md")
        self.fails(cram("$ printf %0999d 0\n" + "*0" * 50 + "1 (glob)"))
        self.fails(markdown("$ yes | head -n 4000\n...\n" + "y\n" * 2000 + "n\n..."), "differs", "a.md")
        # Each attempt goes a long way, and ends at another expected line and another line of output.
        run = "* (glob)\n" * 200 + "".join(f"(?!.*{2 * at % 100:02}$).* (re)\n" for at in range(100))
        hopeless = markdown(f"$ seq 100 20000\n...\n{run}...")
        self.fails(hopeless, "a.md:3: the lines after this ... nearly match too often", "a.md")
