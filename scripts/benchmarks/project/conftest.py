"""Repeat the chosen test, and run the repeats in turns."""

import pytest
import turns


def pytest_configure(config):
    config.option.update_snapshots = turns.IS_STORING  # syrupy's --snapshot-update


def pytest_generate_tests(metafunc):
    metafunc.parametrize("repeat", range(turns.TESTS))


def pytest_runtestloop(session):
    if session.testsfailed:
        pytest.exit("the test can't be collected", 1)
    items = [*session.items, None]
    for first in range(0, turns.TESTS, turns.TESTS_PER_TURN):
        with turns.turn():
            for index in range(first, first + turns.TESTS_PER_TURN):
                session.config.hook.pytest_runtest_protocol(item=items[index], nextitem=items[index + 1])
            if session.testsfailed:
                raise session.Failed("a test failed")
    return True
