import pytest

from skyreach_testkit import *  # noqa: F403

MARK = ["sh", "-c", "echo $((6 * 7)) marked; exit 1"]
WAITS = ["sh", "-c", "echo $((6 * 7)) marked; exec sleep 600"]
pytestmark = pytest.mark.sandbox(strict=True)
