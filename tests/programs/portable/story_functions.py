import sys

import pytest

from skyreach_testkit import get_repo_root, with_temp_repo

pytest_plugins = ["skyreach_testkit.pytest_plugin"]


def test_passes(sandbox, monkeypatch):
    assert get_repo_root() == sandbox.path
    monkeypatch.delenv("pager" if sys.platform == "win32" else "PAGER", raising=False)
    sandbox.run([sys.executable, "-c", "import os; assert 'PAGER' not in os.environ"], check=True)


def test_block():
    with with_temp_repo() as repo:
        assert (repo.parent.name, repo.name[:5]) == ("story", "block")


@pytest.mark.parametrize("word", ["a b&c", "d"])
def test_fails(sandbox, word):
    assert word == "d"
