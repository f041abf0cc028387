import asyncio
import contextlib
import functools

import pytest

from tests.programs.builds.suite import Case

pytest_plugins = ["skyreach_testkit.pytest_plugin"]


async def coroutine(sandbox):
    sandbox.write("made", "")


async def async_generator(sandbox):
    yield sandbox.write("made", "")


def generator(sandbox):
    yield sandbox.write("made", "")


def careful(sandbox):
    asyncio.run(coroutine(sandbox))


@functools.wraps(coroutine)
def careful_decorator(sandbox):
    return asyncio.run(coroutine(sandbox))


BUILDS = {
    "async_function": coroutine,
    "async_lambda": lambda sandbox: coroutine(sandbox),
    "async_partial": functools.partial(coroutine),
    "async_generator": async_generator,
    "generator_function": generator,
    "generator_expression": lambda sandbox: (sandbox.write(name, "") for name in ["made"]),
    "generator_context": contextlib.contextmanager(generator),
    "lazy_map": lambda sandbox: map(sandbox.run, [["true"]]),
    "careful": careful,
    "careful_decorator": careful_decorator,
    "careful_list": lambda sandbox: list(generator(sandbox)),
}


def check(build_once, name):
    path = build_once(BUILDS[name])
    assert not name.startswith("careful") or (path / "made").exists()


class Mixin(Case):
    pass


for name in BUILDS:
    setattr(Mixin, f"test_{name}", lambda self, name=name: check(self.build_once, name))


@pytest.mark.parametrize("name", BUILDS)
def test_fixture(sandbox, name):
    check(sandbox.build_once, name)
