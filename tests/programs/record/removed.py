"""The suite removes a token from the environment, and the program reads it from a file."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def without_token(monkeypatch):
    monkeypatch.delenv("GH_TOKEN")


def test(sandbox):
    sandbox.assert_snapshot(sandbox.run(["cat", Path(__file__).with_name("token")]))
