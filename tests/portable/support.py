"""What the tests that run on every system share. Their programs are Python and Node, never a shell."""

import sys
import textwrap
import unittest

from tests.support import PYTHON

IS_WINDOWS = sys.platform == "win32"
only_on_windows = unittest.skipUnless(IS_WINDOWS, "is about Windows")
not_on_windows = unittest.skipIf(IS_WINDOWS, "needs what Windows lacks")


def python(code, *args):
    """The words of a command that runs this code."""
    return [PYTHON, "-c", textwrap.dedent(code), *args]
