"""What the tests of transcripts share."""

import contextlib
import io
import os
from unittest import SkipTest, mock

from tests.support import ScratchCase


def cram(text):
    return "".join(f"  {line}\n" for line in text.split("\n"))


def markdown(text):
    return f"```console\n{text}\n```\n"


def rest(text):
    return ".. code:: console\n\n" + "".join(f"   {line}\n" for line in text.split("\n"))


def literal_blocks(text):
    """Return the literal blocks that docutils finds in reStructuredText."""
    from docutils import frontend, nodes, utils
    from docutils.parsers.rst import Parser

    settings = frontend.get_default_settings(Parser)
    settings.report_level = 5
    settings.syntax_highlight = "none"
    document = utils.new_document("a.rst", settings)
    Parser().parse(text, document)
    return list(document.findall(nodes.literal_block))


class TranscriptCase(ScratchCase):
    """Each transcript is written to ``self.file``, and runs in a new sandbox."""

    def setUp(self):
        super().setUp()
        self.said = io.StringIO()  # What the kit announces.

    def put(self, content, name="case.t"):
        self.file = self.project / name
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.file

    def failure(self, mode="no", **settings):
        """Run the file, and return the failure's text, or nothing if it passes."""
        keywords = {name: settings.pop(name) for name in ("shell", "indent", "languages") if name in settings}
        with (
            mock.patch.dict(os.environ, SKYREACH_SNAPSHOTS=mode),
            contextlib.redirect_stderr(self.said),
            self.new_sandbox(**settings) as sandbox,
        ):
            try:
                sandbox.assert_transcript(self.file, **keywords)
            except AssertionError as error:
                return str(error)
            except (ValueError, SkipTest) as error:
                return f"{type(error).__name__}: {error}"
        return ""

    def passes(self, content, name="case.t", **settings):
        self.put(content, name)
        self.assertEqual(self.failure(**settings), "", content)

    def fails(self, content, message="the output differs", name="case.t", **settings):
        self.put(content, name)
        self.assertIn(message, self.failure(**settings), content)

    def update(self, content, name="case.t", **settings):
        """Update the file, check that it then passes, and return it."""
        self.put(content, name)
        self.assertEqual(self.failure("always", **settings), "", content)
        self.assertEqual(self.failure(**settings), "", self.file.read_bytes())
        return self.file.read_bytes().decode()
