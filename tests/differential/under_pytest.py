"""An inner suite with a class of fixtures and one test for each plan."""

import contextlib
import os

import pytest

from .inner import IS_KIT, JOB, carry_out, run_command, set_for_the_run
from .sides import Kit, Plain

set_for_the_run("import")


@pytest.fixture(scope="session", autouse=True)
def for_the_session():
    set_for_the_run("session")


@pytest.fixture(scope="module", autouse=True)
def for_the_module():
    set_for_the_run("module")


@pytest.fixture
def sandbox_settings():
    return {"project_root": os.getcwd(), "env": {"APP_UNUSED": None}}


@pytest.fixture
def side(request):
    if IS_KIT:
        return Kit(request.getfixturevalue("sandbox"))
    plain = Plain(request.getfixturevalue("tmp_path"))
    plain.env = os.environ  # pytest loads readline, which sets COLUMNS in C. That has a row of its own.
    return plain


class Tools:
    def __init__(self, monkeypatch, on_end):
        self.set, self.on_end = monkeypatch.setenv, on_end
        self.delete = lambda name: monkeypatch.delenv(name, raising=False)


@contextlib.contextmanager
def steps(number, phase, side=None):
    with pytest.MonkeyPatch.context() as monkeypatch, contextlib.ExitStack() as stack:
        carry_out(number, phase, Tools(monkeypatch, stack.callback), side)
        yield


@pytest.fixture(scope="class", autouse=True)
def for_the_class(request):
    with steps(request.cls.number, "class fixture"):
        yield


@pytest.fixture(autouse=True)
def for_each_test(request):
    with steps(request.cls.number, "autouse fixture"):
        yield


@pytest.fixture
def earlier(request):
    with steps(request.cls.number, "earlier fixture"):
        yield


@pytest.fixture
def later(request, side):
    with steps(request.cls.number, "later fixture", side):
        yield


class Case:
    def test(self, earlier, side, later):
        with steps(self.number, "body", side):
            run_command(self.number, side)


for number in range(len(JOB["plans"])):
    globals()[f"Test{number}"] = type(f"Test{number}", (Case,), {"number": number})
