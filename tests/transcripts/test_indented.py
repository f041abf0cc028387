"""Blocks that have no fence or directive, and lines in them that only look like a fence."""

import random
import re

from skyreach_testkit.transcripts.transcript import Transcript
from tests.support import needs_module

from .support import TranscriptCase, literal_blocks, markdown
from .test_documents import Generated, nested

INDENTED = {"languages": ["indented"], "strict": True}
SKIP = "<!-- skyreach: skip -->\n"
FORMS = [
    ("a.md", lambda text: nested(text, "    ")),
    ("a.md", lambda text: nested(text, "\t", "\t")),
    ("a.md", lambda text: "1. Run:\n\n" + nested(text, "       ")),
    ("a.md", lambda text: "> Run:\n>\n" + nested(text, ">     ", ">     ")),
    ("a.md", lambda text: nested(text, "-     ")),
    ("a.rst", lambda text: "Run::\n\n" + nested(text, "  ")),
    ("a.rst", lambda text: "- Run:\n\n  ::\n\n" + nested(text, "     ")),
]


class Indented(TranscriptCase):
    def test_a_block_runs_and_is_updated(self):
        text = "# First\n$ printf 'a\\n\\n  ~~~~^^^\\n```\\n<!--\\n'; false\n"
        for name, form in FORMS:
            old = form(f"{text}old\n\n$ true") + "\nText\n"
            new = form(f"{text}a\n\n  ~~~~^^^\n```\n<!--\n[1]\n\n$ true") + "\nText\n"
            self.fails(old, name=name, **INDENTED)
            self.assertEqual(self.update(old, name, **INDENTED), new)

    def test_the_advice_names_the_language(self):
        for name, form in FORMS:
            self.fails(form("$ true"), "as in ['console', 'indented']", name)
            self.passes(form("$ true"), name, languages=["console", "indented"], strict=True)

    def test_other_blocks_and_marked_ones_do_not_run(self):
        for name, form in FORMS:
            mark = SKIP if name == "a.md" else ".. skyreach: skip\n"
            parts = [form("import os"), f"{mark}\n{form('$ false')}", form("$ true")]
            self.passes("\nText\n\n".join(parts), name, **INDENTED)

    def test_a_command_that_does_not_start_a_block_is_warned_of(self):
        for content in ("    Usage:\n    $ false\n", "- Run\n\n    $ false\n", "<!--\n    $ false\n-->\n"):
            self.fails(f"    $ true\n\nText\n\n{content}", "don't run", "a.md", **INDENTED)

    def test_a_fence_that_is_nested_as_in_mkdocs_still_runs(self):
        text = "!!! note\n\n" + nested(markdown("$ false"), "    ")
        for languages in (["console"], ["console", "indented"]):
            self.fails(text, name="a.md", languages=languages)


class NoFence(TranscriptCase):
    def test_a_line_in_an_indented_block_or_a_pre_opens_no_block(self):
        later = "\n~~~~console\n$ echo a\nb\n~~~~\n"
        for line in ("~~~~^^^", "~~~~~^~~~", "~~~~", "```", "```python"):
            body = f"Traceback:\n  f(x)\n  {line}\nError\n"
            for block in (
                nested(body, "    "),
                "- Item\n\n" + nested(body, "      "),
                f"<pre>\n{body}</pre>\n",
                f"<details><pre><code>\n\n{body}</code></pre></details>\n",
            ):
                for mark in ("", SKIP):
                    with self.subTest(mark + block):
                        self.fails(mark + block + later, name="a.md", strict=True)

    def test_a_fence_outside_them_still_has_to_be_closed(self):
        for text in ("~~~~^^^\n", "<pre>\n</pre>\n```console\n$ true\n", "1.  Item\n\n    ```console\n"):
            self.fails(text, "never closed", "a.md")


class Sessions(Generated):
    def rst(self, depth):
        if self.choose([True, False]):
            return super().rst(depth)
        start = self.choose(["Text::", "Some\ntext ::", "::", "Text:"])
        return f"{start}\n\n{nested(self.choose([self.command(), 'code']), '   ')}\nText\n"


def markdown_lines(seed):
    """Lines in any order, with any margins."""
    choose = random.Random(seed).choice
    margins = ["", "", "", " ", "  ", "    ", "    ", "      ", "\t", "> ", "- ", "1. ", "2.  "]
    lines = []
    for number in range(10):
        text = choose(["", "", "Text", "# Title", "---", "===", f"$ echo {number}", f"$ echo {number}"])
        lines.append(choose(margins) + choose(["", "", "    "]) + text)
    return "\n".join(lines) + "\n"


class OtherParsers(TranscriptCase):
    def compare(self, name, documents, blocks_of):
        """The first command of each block that starts with one runs, and none outside such a block."""
        ran = 0
        for text in documents:
            steps = Transcript(str(self.put(text, name)), 2, ["indented"]).steps
            ours = {f"$ {step.command[0].decode()}" for step in steps}
            blocks = [re.sub(r"(?m)^\s*#.*", "", block).strip() for block in blocks_of(text)]
            sessions = [re.findall(r"\$ .*", block) for block in blocks if block.startswith("$ ")]
            self.assertLessEqual({commands[0] for commands in sessions}, ours, text)
            self.assertLessEqual(ours, {command for commands in sessions for command in commands}, text)
            ran += len(ours) - 1
        self.assertGreater(ran, 50)

    @needs_module("markdown_it")
    def test_markdown_it_finds_the_same_blocks(self):
        from markdown_it import MarkdownIt

        def blocks_of(text):
            return [token.content for token in MarkdownIt().parse(text) if token.type == "code_block"]

        documents = (f"    $ true\n\nText\n\n{markdown_lines(seed)}" for seed in range(400))
        self.compare("a.md", documents, blocks_of)

    @needs_module("docutils")
    def test_docutils_finds_the_same_blocks(self):
        def blocks_of(text):
            return [each.astext() for each in literal_blocks(text) if not each["classes"]]

        generators = map(Sessions, range(150))
        documents = (f"::\n\n  $ true\n\nText\n\n{each.parts(each.rst, 2)}" for each in generators)
        self.compare("a.rst", documents, blocks_of)
