"""Each test is run with the right value and with a wrong one. The snapshots hold the right one."""

import os

import pytest
from dirty_equals import IsInt, IsList, IsPartialDict, IsPositive, IsStr
from inline_snapshot import snapshot as inline

from skyreach_testkit import Unordered

WORD, NUMBER = os.environ["VALUES"].split()


@pytest.fixture
def result(sandbox):
    return sandbox.run(["sh", "-c", f"echo {WORD}; echo end; exit {NUMBER}"])


def test_dirty_stream(sandbox, result):
    sandbox.assert_exit(result, int, stdout=IsStr(regex="right\nend\n"))


def test_dirty_line(sandbox, result):
    sandbox.assert_exit(result, int, stdout=Unordered(IsStr, IsStr(regex="r.*t")))


def test_dirty_class_as_code(sandbox, result):
    sandbox.assert_exit(result, IsPositive)


def test_dirty_shape(sandbox):
    shape = [IsPartialDict(a=IsList(IsInt & IsPositive))]
    sandbox.assert_shape([{"a": [int(NUMBER)], "b": 1}], shape)


def test_inline_stream(sandbox, result):
    sandbox.assert_exit(result, int, stdout=inline("right\nend\n"))


def test_inline_line(sandbox, result):
    sandbox.assert_exit(result, int, stdout=[inline("right"), ...])


def test_inline_code(sandbox, result):
    sandbox.assert_exit(result, inline(3))


def test_inline_shape(sandbox):
    sandbox.assert_shape({"a": [WORD]}, {"a": inline(["right"])})


def test_syrupy_streams(sandbox, result, snapshot):
    sandbox.assert_exit(result, int, stdout=snapshot, stderr=snapshot)


def test_syrupy_code(sandbox, result, snapshot):
    sandbox.assert_exit(result, snapshot(name="code"))


def test_syrupy_shape(sandbox, snapshot):
    sandbox.assert_shape({"a": [WORD]}, {"a": snapshot})


def test_approx(sandbox):
    shape = {"n": Unordered(pytest.approx(0.3), pytest.approx([0.3]))}
    sandbox.assert_shape({"n": [[0.1 + 0.2], int(NUMBER) * 0.1]}, shape)
