import inline_snapshot
import pytest

from skyreach_testkit import Unordered


def test_it(sandbox, snapshot):
    result = sandbox.run(["printf", "a\\nb\\n"])
    for stored in (snapshot, inline_snapshot.snapshot("b")):
        for lines in ([..., stored, ...], Unordered(stored, "a")):
            with pytest.raises(TypeError, match="a snapshot can't stand"):
                sandbox.assert_exit(result, stdout=lines)
    sandbox.assert_exit(result, stdout=[..., inline_snapshot.snapshot("b")])
