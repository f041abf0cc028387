import pytest

from skyreach_testkit import Sandbox

pytest_plugins = ["skyreach_testkit.pytest_plugin"]


def ci_in(box):
    return box.run(["sh", "-c", "printf %s $CI"], check=True).stdout


@pytest.fixture
def ci(monkeypatch):
    monkeypatch.setenv("CI", "true")


@pytest.fixture(scope="module")
def shared():
    with Sandbox() as box:
        yield box


def test_before(ci, sandbox):
    assert ci_in(sandbox) == "true"


def test_after(sandbox, ci):
    assert ci_in(sandbox) == "true"


def test_without(sandbox):
    assert ci_in(sandbox) == ""


def test_shared(shared, ci):
    assert ci_in(shared) == "true"


def test_shared_later(shared):
    assert ci_in(shared) == ""
