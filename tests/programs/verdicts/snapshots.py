import pytest

from skyreach_testkit import Sandbox


def test_plain(sandbox):
    sandbox.assert_snapshot("plain")


@pytest.mark.parametrize("word", ["0", "1-2", "", "a]"])
def test_word(sandbox, word):
    sandbox.assert_snapshot(word)


@pytest.mark.parametrize("word", ["a"])
def test_block(word):
    with Sandbox() as sandbox:
        sandbox.assert_snapshot(word)
