"""Runs one scenario on both sides, in the test's own process."""

import contextlib
import os
import tempfile
from pathlib import Path
from unittest import mock

from tests.support import UnmeasuredCase

from .sides import Kit, Plain


class BothSides(UnmeasuredCase):
    maxDiff = None

    def setUp(self):
        super().setUp()
        self.addCleanup(os.umask, os.umask(0o022))
        self.machine_has(
            dict.fromkeys(["TZ", "NO_COLOR", "FORCE_COLOR", "GNUPGHOME", "MAKEFLAGS", "MAKELEVEL"])
        )
        self.machine_has(
            TERM="xterm", LC_ALL="C.UTF-8", LANGUAGE=None, COLUMNS=None, LINES=None, PYTHONPATH=None
        )

    @contextlib.contextmanager
    def kit_side(self, **settings):
        with self.new_sandbox(**settings) as sandbox, mock.patch.dict(os.environ):
            yield Kit(sandbox)

    @contextlib.contextmanager
    def plain_side(self):
        folder = Path(tempfile.mkdtemp(), "work")
        folder.mkdir()
        with mock.patch.dict(os.environ):
            yield Plain(folder)
