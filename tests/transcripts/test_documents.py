"""READMEs as people write them, and the rule that no command is passed over in silence."""

import random
import re

from skyreach_testkit.transcripts.transcript import Transcript
from tests.support import needs_module, sandbox_warnings

from .support import TranscriptCase, cram, literal_blocks, markdown, rest

MD = markdown("$ false")
RST = rest("$ false")
GOOD = {"a.md": markdown("$ true") + "\n", "a.rst": rest("$ true") + "\nText\n\n", "a.t": "  $ true\n\n"}


def nested(text, first, later=None):
    """Put ``first`` before the first line, and ``later`` or as many spaces before the others."""
    later = " " * len(first) if later is None else later
    top, *others = text.splitlines()
    return "".join(f"{line.rstrip()}\n" for line in [first + top, *(later + line for line in others)])


class Commands(TranscriptCase):
    def test_a_backslash_continues_the_command(self):
        for form, name in ((markdown, "a.md"), (rest, "a.rst")):
            self.passes(form("$ echo one \\\ntwo \\\n  three \\\n> four\none two three four"), name)
            self.passes(form("$ echo 'a # b' \\\n  >f\n$ cat f\na # b"), name)
            self.passes(form("$ echo a # in C:\\\na\n$ printf '%s\\n' \\\\\n\\"), name)
        text = markdown("$ echo one \\\n  two\nold")
        self.assertEqual(self.update(text, "a.md"), text.replace("old", "one two"))

    def test_an_unfinished_command_gets_the_cure_and_no_word_of_a_brace(self):
        for content, name, cure in [
            (markdown("$ cat <<EOF\ntext\nEOF\n$ true"), "a.md", "start each of its lines with '> '"),
            (cram("$ cat >f <<-'END'\n> text\nEND"), "a.t", "start each of its lines with '> '"),
            (cram("$ echo one \\\ntwo"), "a.t", "start the line that continues it with '> '"),
        ]:
            self.fails(content, cure, name, mode="always")
            self.assertNotIn("}", self.failure())
        self.fails(cram("$ echo '<<a' $((1<<2)); exit 3"), "ended with status 3")

    def test_comments_may_be_prose(self):
        for text in (
            "# First\n// and more\n\n$ echo a\na",
            "$ echo a\na\n\n# Next\n# and more\n$ false\n[1]\n\n// Last\n\n// of all\n\n$ true",
            "$ true\n\n# Next\n$ echo a; echo\na\n\n# Next\n$ true",
            "  # All of it is indented\n  $ echo a\n  a",
        ):
            self.passes(markdown(text), "a.md")
            self.passes(rest(text), "a.rst")

    def test_comments_may_be_output(self):
        command = "$ printf 'a\\n\\n# b\\n'\n"
        self.passes(markdown(f"{command}a\n\n# b\n$ true"), "a.md")
        self.passes(markdown(f"{command}a\n\n# b\n\n# Prose\n$ true"), "a.md")
        self.fails(markdown(f"{command}a\n\n# c\n$ true"), name="a.md")
        for text in ("a\n# b\n$ true", "a\n\n# b", "a\n\n# b\nc\n$ true", "a\n\n# * (glob)\n$ true"):
            self.fails(markdown(f"$ echo a\n{text}"), name="a.md")
        self.fails(cram("$ echo a\na\n\n# b\n$ true"))

    def test_a_block_without_a_command_is_no_error(self):
        with sandbox_warnings():
            self.passes(markdown("Only output") + markdown("") + markdown("$ true"), "a.md")
            self.passes(rest("Only output") + "\n" + rest("$ true"), "a.rst")

    def test_a_bare_prompt_is_an_empty_line_of_a_here_document(self):
        for form, name in ((markdown, "a.md"), (rest, "a.rst"), (cram, "a.t")):
            for text in (
                "$ cat <<EOF\n>\n> a\n>\n>\n> b\n> EOF\n\na\n\n\nb",
                "$ cat <<-'A'; cat <<B\n> a\n>\n> \tA\n>\n> b\n> B\na\n\n\nb",
                '$ echo "$(cat <<A\n> a\n>\n> b\n> A\n> )"\na\n\nb',
                # With no here-document open, it is output.
                "$ cat <<EOF\n>\n> >\n> EOF\n\n>\n$ cat <<EOF\n> >\n> EOF\n>",
                "$ a=1; echo '>' # $((a<<a))\n>",
            ):
                self.passes(form(text), name)
            text = form("$ cat <<EOF\n> a\n>\n> EOF\nold\n[1]\n$ true")
            self.assertRegex(self.update(text, name), r"> a\n *>\n *> EOF\n *a\n")


class Accounting(TranscriptCase):
    def outcome(self, content, name):
        """The failure, and the warnings."""
        self.put(GOOD[name] + content, name)
        with sandbox_warnings() as caught:
            failure = self.failure()
        return failure, caught

    def test_forms_that_run(self):
        documents = {
            "a.md": [
                *(MD.replace("console", info) for info in ("console{1}", "console {1}", "{.console}")),
                *(nested(MD, marker) for marker in ("a. ", "[^1]: ")),
                f"    <!--\n\n{MD}\n-->\n",
                f"> <!--\n\n{MD}",
                f"Write `<!-- skyreach: skip -->`\n{MD}",
                f"<!-- skyreach: skip -->\n{MD}{MD}",
                f"<!-- skyreach: skip\n{MD}-->\n{MD}",
            ],
            "a.rst": [
                *(f"{start}\n\n{nested(RST, '   ')}" for start in (".. _label:", ".. [1] A note", "..")),
                *(nested(RST, marker) for marker in ("a. ", "(iv) ", "B) ", "• ", "- 1. ")),
                f"a. Write::\n\n      text\n\n{nested(RST, '   ')}",
                f":Field: Write::\n\n      text\n\n{nested(RST, '   ')}",
                f".. skyreach: skip\n\n{RST}\n{RST}",
            ],
        }
        for name, contents in documents.items():
            for content in contents:
                with self.subTest(content):
                    failure, warned = self.outcome(content, name)
                    self.assertIn("+", failure)
                    self.assertEqual(warned, [])

    def test_what_does_not_run_is_warned_of_unless_it_is_marked(self):
        documents = {
            "a.md": [
                *(MD.replace("console", info) for info in ("shell-session", "sh", "")),
                *("    $ false\n", "Run\n    $ false\n", "> Run\n>\n>     $ false\n", "- Run\n\n  $ false\n"),
                *(f"<!--\n{MD}-->\n", nested(f"<!--\n{MD}-->", "> ", "> "), nested(f"<!--\n{MD}-->", "- ")),
                *(
                    markdown("(venv) $ false"),
                    markdown("(.venv)$ false"),
                    "<pre>\n\n$ false\n</pre>\n",
                    markdown("Usage:\n  $ false"),
                ),
            ],
            "a.rst": [
                *(RST.replace("console", "sh"), "Run\nit::\n\n   $ false\n", "Run::\n\n$ false\n"),
                *(f".. A comment\n\n{nested(RST, '   ')}", ".. parsed-literal::\n\n   $ false\n"),
                ".. unknown::\n\n   Text\n\n   $ false\n",
            ],
            "a.t": ["$ false\n", " $ false\n", "\t$ false\n", "Run\n> $ false\n"],
        }
        marks = {"a.md": "<!-- skyreach: skip -->", "a.rst": ".. skyreach: skip", "a.t": "skyreach: skip"}
        for name, contents in documents.items():
            for content in contents:
                with self.subTest(content, name=name):
                    failure, [warning] = self.outcome(content, name)
                    line = (GOOD[name] + content).partition("$ false")[0].count("\n") + 1
                    self.assertEqual((failure, warning.filename, warning.lineno), ("", str(self.file), line))
                    self.assertIn(f"{self.file}:{line}: ", str(warning.message))
                    self.assertIn(f"put '{marks[name]}' before", str(warning.message))
                    self.assertEqual(self.outcome(f"{marks[name]}\n\n{content}", name), ("", []))

    def test_one_warning_names_each_line_and_fails_a_strict_test_before_anything_runs(self):
        _, [warning] = self.outcome(".. code:: text\n\n $ false\n\n $ false\n", "a.rst")
        self.assertRegex(str(warning.message), r"a.rst:9: \$ false\n.*a.rst:11: .*\n.*transcript_languages")
        self.assertIn("because the sandbox is strict", self.failure(strict=True))
        self.fails("```sh\n$ false\n```\n", "a.md:2: $ false", "a.md")

    def test_a_dollar_in_prose_is_silent(self):
        for name in ("a.md", "a.rst"):
            for content in (
                "It costs\n$ 5 a month.\n",
                "$ is the prompt.\n",
                "- Do not type the\n  $ at the start.\n- $ stands for the prompt\n",
                "> Here\n> $ x + y $ is a sum.\n",
            ):
                self.assertEqual(self.outcome(content, name), ("", []), content)
        self.assertEqual(self.outcome("It costs\n$ 5 a month.\n", "a.t"), ("", []))

    def test_a_console_block_without_a_command_is_warned_of(self):
        for form, name, mark in (
            (markdown, "a.md", "<!-- skyreach: skip -->"),
            (rest, "a.rst", ".. skyreach: skip"),
        ):
            for text in ("% ls", "~/app $ ls", "$ls", ""):
                failure, [warning] = self.outcome(form(text), name)
                self.assertEqual((failure, warning.lineno), ("", GOOD[name].count("\n") + 1))
                self.assertIn("have no '$ ' command", str(warning.message))
                for cured in (f"{mark}\n\n{form(text)}", form(text).replace("console", "text")):
                    self.assertEqual(self.outcome(cured, name), ("", []))
        self.passes("```\nText\n```\n```\n$ true\n```\n", "a.md", languages=[""], strict=True)

    def test_a_prompt_in_output_is_compared(self):
        self.assertEqual(self.outcome(markdown("$ echo '(a) $ b'\n(a) $ b"), "a.md"), ("", []))

    def test_each_form_of_the_mark_skips(self):
        documents = {
            "a.md": [
                f"<!-- skyreach: skip, since\n   it is slow -->\n{MD}",
                f"<!--\nskyreach: skip\n\nIt is slow.\n-->\n\n<!-- a linter's -->\n{MD}",
                nested(f"<!-- skyreach: skip -->\n{MD}", "- "),
                nested(f"Run: <!--Skyreach:skip-->\n\n{MD}", "1. "),
                nested(f"<!-- skyreach: skip,\nas it is slow -->\n\n{MD}", "> ", "> "),
                f"<!-- skyreach: skip -->\n$ false\n<!-- skyreach: skip,\nagain -->\n{MD}",
                f".. skyreach: skip\n{MD}",
                "<!-- skyreach: skip -->\n" + nested(f"Run:\n\n{MD}", "- "),
            ],
            "a.rst": [
                f".. skyreach: skip, since\n   it is slow\n\n{RST}",
                f"..\n   skyreach: skip\n\n.. _label:\n\n{RST}",
                f"<!-- skyreach: skip -->\n\n{RST}",
                f".. skyreach: skip, see a::b\n{RST}",
                nested(f".. skyreach: skip\n\n{RST}", "- "),
                f".. skyreach: skip\n\n{nested(RST, '   ')}",
                f".. skyreach: skip\n\n.. note::\n\n{nested(RST, '   ')}",
            ],
        }
        for name, contents in documents.items():
            for content in contents:
                with self.subTest(content):
                    self.assertEqual(self.outcome(content, name), ("", []))
                    after = MD if name == "a.md" else RST
                    self.assertIn("the output differs", self.outcome(f"{content}\n{after}", name)[0])

    def test_a_mark_that_skips_nothing_is_warned_of(self):
        for content, name in [
            (f"<!-- skyreach: skip -->\nRun:\n{MD}", "a.md"),
            (f".. skyreach: skip\n\nRun:\n\n{RST}", "a.rst"),
            ("skyreach: skip\n\n  $ false\n", "a.t"),
        ]:
            failure, [warning] = self.outcome(content, name)
            self.assertIn("the output differs", failure)
            self.assertIn("these marks skip nothing", str(warning.message))

    def test_a_conflict_outside_any_block_is_an_error(self):
        conflict = "<<<<<<< HEAD\nOurs\n=======\nTheirs\n>>>>>>> topic\n"
        for name, good in GOOD.items():
            line = good.count("\n") + 1
            self.fails(good + conflict, f"{name}:{line}: this is a merge conflict marker", name)
        self.assertEqual(self.outcome(f"```diff\n{conflict}```\n", "a.md"), ("", []))
        self.assertEqual(self.outcome("Heading\n<<<<<<<\n", "a.rst"), ("", []))
        self.assertEqual(self.outcome(cram("$ echo '<<<<<<< a'\n<<<<<<< a"), "a.t"), ("", []))


class Generated:
    """A well-formed document of nested parts, each of whose commands has a number of its own."""

    def __init__(self, seed):
        self.choose = random.Random(seed).choice
        self.count = 0

    def command(self):
        self.count += 1
        return f"$ echo {self.count}"

    def parts(self, part, depth):
        return "\n".join(part(depth) for _ in range(self.choose([1, 2, 3])))

    def markdown(self, depth):
        kind = self.choose(
            ["fence", "fence", "text", "comment", "code", "example", *["item", "quote"] * depth]
        )
        if kind == "fence":
            fence = self.choose(["```", "~~~", "````"])
            info = self.choose(["console", "console", " console a=b", "console{1}", "sh", ""])
            return f"{fence}{info}\n{self.command()}\n{fence}\n"
        if kind == "comment":
            return self.choose(["<!-- text -->\n", f"<!--\n{markdown(self.command())}-->\n"])
        if kind == "code":
            return f"# Title\n\n    {self.choose(['<!--', self.command()])}\n\nText\n"
        if kind == "example":
            return f"~~~~md\n{markdown(self.command())}~~~~\n"
        if kind == "item":
            return nested(self.parts(self.markdown, depth - 1), self.choose(["- ", "1. ", "10) ", "*   "]))
        if kind == "quote":
            return nested(self.parts(self.markdown, depth - 1), "> ", "> ")
        return self.choose(["Text\n", "Text `<!--`\n", "$ is prose\n"])

    def rst(self, depth):
        kind = self.choose(["code", "code", "text", "quoting", *["item", "label", "body"] * depth])
        if kind == "code":
            name = self.choose(["code", "code-block", "sourcecode"])
            options = self.choose(["", "   :class: a\n"])
            return (
                f".. {name}:: {self.choose(['console', 'console', 'sh'])}\n{options}\n   {self.command()}\n"
            )
        if kind == "quoting":
            start = self.choose(["Text::", "Some\ntext::", "::", ".. Text", ".. a::b c", "..\n   Text"])
            return f"{start}\n\n{nested(rest(self.command()), '   ')}"
        if kind == "text":
            return self.choose(["Text\n", "Text\n$ is prose\n"])
        inner = self.parts(self.rst, depth - 1)
        if kind == "item":
            return nested(inner, self.choose(["- ", "1. ", "#. ", "a. ", "(A) ", "i) "]))
        if kind == "label":
            return nested(f"Text\n\n{inner}", self.choose([".. [1] ", ".. [Cite] ", ":Field: "]), "   ")
        start = self.choose([".. note::\n", ".. _label:\n", "..\n", "Text\n", "Term"])
        return f"{start}\n{nested(inner, '   ')}"


class OtherParsers(TranscriptCase):
    def compare(self, name, part, blocks_of):
        ran = 0
        for seed in range(150):
            generated = Generated(seed)
            text = GOOD[name] + generated.parts(getattr(generated, part), 2)
            transcript = Transcript(str(self.put(text, name)), 2, ["console"])
            ours = [f"$ {step.command[0].decode()}" for step in transcript.steps]
            self.assertEqual(ours, [block.strip() for block in blocks_of(text)], text)
            warned = re.findall(r"\$ echo \d+", str(transcript.doubt)) if transcript.doubt else []
            self.assertCountEqual(ours[1:] + warned, re.findall(r"\$ echo \d+", text), text)
            ran += len(ours) - 1
        self.assertGreater(ran, 50)

    @needs_module("markdown_it")
    def test_markdown_it_finds_the_same_blocks(self):
        from markdown_it import MarkdownIt

        parser = MarkdownIt()

        def blocks_of(text):
            fences = [token for token in parser.parse(text) if token.type == "fence"]
            return [token.content for token in fences if token.info.strip().startswith("console")]

        self.compare("a.md", "markdown", blocks_of)

    @needs_module("docutils")
    def test_docutils_finds_the_same_blocks(self):
        def blocks_of(text):
            return [each.astext() for each in literal_blocks(text) if "console" in each["classes"]]

        self.compare("a.rst", "rst", blocks_of)
